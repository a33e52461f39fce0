"""Many games with agents in some seats: the one loop that asks agents."""
