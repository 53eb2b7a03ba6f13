"""`adapt rehearse` from the outside: starting the user's command, and making a set-up of what the observer tells."""
