"""A released import path. New programs use `batman_env.save_agent`."""

from batman_env.agents.networks.files import save_agent_file

__all__ = ["save_agent_file"]
