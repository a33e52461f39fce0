"""Compiling, and machine operations. No rule lives here."""
