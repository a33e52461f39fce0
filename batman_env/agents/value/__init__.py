"""The value function: each seat's expected share of the win, on any board and any options.

`features.py` turns a position and a belief about the backs into numbers, and `network.py` turns
those into values. `luck.py` applies them to logged games.
"""
