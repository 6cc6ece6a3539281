"""A class, its votes and its challenge: plain data and rules."""
