"""The value function: each seat's expected share of the win, on any board and any options.

`outlook.py` holds what a judge believes of the backs, `facts.py` turns that and the position into
numbers, `layers.py` runs a network on them, and `lookahead.py` averages over a battle. Luck, win
chances, hints, reviews and `master` are all built on these four.
"""
