"""The game as Python objects. Every input is checked here before it reaches the engine."""
