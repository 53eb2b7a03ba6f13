"""What the frameworks whose configs are yacs nodes share."""
