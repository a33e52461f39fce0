"""The game behind the interfaces of PettingZoo, Gymnasium and OpenSpiel."""
