"""The sweep engine. `submit` runs a grid; the other names are what a study or a stage is written with."""

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use: `sweep --help` and workers need no xarray.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
