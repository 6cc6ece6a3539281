"""Tracked facts: which turns tell and ask for each, and whether a prompt holds it."""
