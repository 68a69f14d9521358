"""The ways in which Eve meets a key, one to a file. `catalogue` names them."""
