"""Strategies in your own code. `steps.py` has the two adapters, and the rest serves them."""
