"""The user's files, folders and environment, and how a message points into them."""
