"""The standard figures of the built-in studies."""
