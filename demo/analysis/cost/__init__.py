"""Tokens and dollars: what each call spent, and what a provider's prompt cache takes off."""
