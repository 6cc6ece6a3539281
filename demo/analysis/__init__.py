"""What the log tells: facts, what-if, figures, cost and charts. No chat model is called here."""
