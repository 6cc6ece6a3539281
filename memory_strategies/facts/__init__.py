"""What `Profile` stands on: reading the facts in a reply, and keeping them in a store."""
