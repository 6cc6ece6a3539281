"""The lessons, and the recordings of real runs that they play from."""
