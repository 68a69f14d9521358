"""Sahay et al.: how well an attack on one classifier transfers to another."""
