"""How each kind of key is applied and undone. A module has `finish` and `Scheme`."""
