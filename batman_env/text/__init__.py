"""The game in words, and agents that play by them. See `docs/text.md`."""

from batman_env.text.agent import TextAgent
from batman_env.text.chat import ChatAgent
from batman_env.text.position import WORDING, describe, read_action
from batman_env.text.rules import explain_rules

__all__ = ["WORDING", "ChatAgent", "TextAgent", "describe", "explain_rules", "read_action"]
