"""Berian et al.: Alice hides her modulation from Eve with a key that Bob undoes."""
