"""Figures, reports and tables of a result, whatever its study."""
