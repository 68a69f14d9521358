"""What a grid needs done: in which order, and for how long."""
