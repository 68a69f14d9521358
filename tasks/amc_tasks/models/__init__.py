"""The classifiers' architectures, one to a file. `catalogue` names them."""
