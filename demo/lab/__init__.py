"""The experiment: its log, the state that the log gives, and running a turn."""
