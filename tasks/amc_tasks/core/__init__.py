"""Frames, random streams and units."""
