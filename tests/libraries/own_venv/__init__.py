"""Tests of the libraries that are not in .venv. `make test-all` runs each file in its own venv."""
