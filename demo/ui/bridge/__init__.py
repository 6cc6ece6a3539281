"""How the page talks to Gradio. The scripts here are the half that runs in the browser."""
