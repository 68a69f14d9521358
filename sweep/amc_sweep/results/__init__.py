"""The Zarr result."""
