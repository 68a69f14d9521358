"""The ways to craft a key, one to a file. `catalogue` names them."""
