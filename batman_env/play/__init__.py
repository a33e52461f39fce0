"""A person's game against agents: what the terminal and the browser have in common."""
