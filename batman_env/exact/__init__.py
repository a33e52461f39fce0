"""Small games, solved exactly: win rates, best responses and equilibria."""

from batman_env.exact.solving import EquilibriumAgent, NashConv, nash_conv, solve

__all__ = ["EquilibriumAgent", "NashConv", "nash_conv", "solve"]
