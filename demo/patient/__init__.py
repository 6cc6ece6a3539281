"""The seven-step chain that a health report goes through, with its prompts and checks."""
