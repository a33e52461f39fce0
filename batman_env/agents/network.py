"""A released import path. New programs use `batman_env.save_agent`."""

from batman_env.agents.networks.mlp import Mlp

__all__ = ["Mlp"]
