"""Code to take home: a pane's chatbot, the pipeline's steps, and the assignment's notebook."""
