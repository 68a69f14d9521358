"""The attacks that this study offers."""
