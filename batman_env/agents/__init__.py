"""Agents: what they are, the built-in ones, and how they are loaded."""
