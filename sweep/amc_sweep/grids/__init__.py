"""A grid file, as it was typed."""
