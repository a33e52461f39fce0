"""`random`, `greedy` and `detective`, which play in compiled code.

A style takes `seen`, the copy of the game that `knowledge.look` makes for the player to act, and
`luck`, 64 random bits of its own. It never gets the game itself, nor the dice.
"""
