"""Agents that look ahead.

`master.py` decides in three steps: `opponent_model.py` reads the rivals' play, `beliefs.py` turns
that into odds for the backs, and the value network of `value/` rates each move under those odds.
"""
