"""Ways to make the target harder to fool, one to a file. `catalogue` names them."""
