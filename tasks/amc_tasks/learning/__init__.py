"""Training a network, and putting it to work."""
