"""The sections that a grid of any of our studies can have."""

from amc_tasks.wiring import datasets, own_models

__all__ = ["SECTIONS"]

SECTIONS = (own_models.SECTION, datasets.SECTION)
