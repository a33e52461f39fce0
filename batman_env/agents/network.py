"""A released import path. New programs use `batman_env.save_agent`."""

from batman_env.agents.networks.network import Mlp

__all__ = ["Mlp"]
