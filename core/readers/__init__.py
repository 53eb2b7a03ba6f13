"""One module per label format: a source that can be scanned, and the rewrites of that format."""
