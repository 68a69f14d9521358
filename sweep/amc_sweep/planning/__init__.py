"""From a grid to its cells: which are needed, which are cached, in what order, and for how long."""
