"""The rules, written once and compiled with Numba.

Nothing here checks its input: `batman_env.game` does that. The package is internal.
"""
