"""From what the user names to the set-ups that it stands for."""
