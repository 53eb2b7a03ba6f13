"""Reports and overviews as text, JSON for other tools, and HTML."""
