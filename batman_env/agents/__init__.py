"""Agents, and the arena in which they play many games at once."""
