"""The embedded model: its weights, llama.cpp, its cache slots and the order of its work."""
