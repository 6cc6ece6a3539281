"""What `Summary` and `SummaryBuffer` share: the summariser's prompt, and the summary's text."""
