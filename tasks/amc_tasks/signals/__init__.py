"""Synthetic signals, and the channels that they pass through."""
