"""The guided path as static files, drawn by the page's own panels."""
