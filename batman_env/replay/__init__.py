"""A recorded game told again: as scenes, a web page or a GIF, with an agent's advice."""
