"""The options and exit statuses that several subcommands share."""

from collections.abc import Callable

import click

from amc_sweep.workers.placement import DEFAULT_CACHE

SOME_FAILED, REFUSED, INTERRUPTED = 1, 2, 130

plugins_option = click.option("--plugin", "plugins", multiple=True, metavar="FILE", help="Load a plugin first.")
force_option = click.option("--force", is_flag=True, help="Replace files that are another's, or were changed.")
memory_option = click.option(
    "--memory",
    "memory_gb",
    type=click.FloatRange(0, min_open=True),
    metavar="GB",
    help="What a node has for cells.  [default: what this machine has free]",
)


def grid_options(command: Callable[..., None]) -> Callable[..., None]:
    cache = click.option("--cache", default=DEFAULT_CACHE, metavar="DIR", help="A folder or an s3:// URL.")
    overrides = click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="NAME=VALUE",
        help="Change a parameter. A list makes an axis.",
    )
    return cache(overrides(command))


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    address = click.option("--address", required=True, metavar="http://HOST:8265", help="The cluster's Jobs address.")
    return click.argument("job")(address(command))
