"""Shell text and training commands, read without running them."""
