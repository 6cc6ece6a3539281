"""From a file, as someone saved it, to rows of text."""
