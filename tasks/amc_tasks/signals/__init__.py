"""Synthetic signals. `catalogue` names the modulations."""
