"""Programs that load a saved model and look its predictions up in a list of names, in any framework."""
