"""What `Summary` and `SummaryBuffer` share: the summariser's prompts, and its three jobs."""
