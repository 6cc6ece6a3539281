"""What the page shows and what its buttons do: one file a panel."""
