"""One symbolic label, and its way from a file to the loss."""
