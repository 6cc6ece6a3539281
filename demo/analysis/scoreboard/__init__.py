"""Which memory is best for a conversation: many settings, each replayed and scored."""
