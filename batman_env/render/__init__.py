"""Pictures and text of a game. All of them are drawn from a `View`."""
