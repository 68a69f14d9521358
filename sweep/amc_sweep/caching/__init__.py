"""The cache, and the storage under it."""
