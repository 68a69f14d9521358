"""The `sweep` command itself."""

import sys
from importlib.metadata import entry_points
from typing import Any, NoReturn

import click

from amc_sweep.cli.cache import cache
from amc_sweep.cli.cancel import cancel
from amc_sweep.cli.export import export
from amc_sweep.cli.init import init
from amc_sweep.cli.logs import logs
from amc_sweep.cli.options import INTERRUPTED, REFUSED
from amc_sweep.cli.params import params
from amc_sweep.cli.plan import plan
from amc_sweep.cli.plot import plot
from amc_sweep.cli.report import report
from amc_sweep.cli.status import status
from amc_sweep.cli.submit import submit
from amc_sweep.core.errors import SweepError
from amc_sweep.running.streams import fill_closed_streams, silence

_COMMANDS = [submit, plan, status, params, init, cache, plot, report, export, logs, cancel]


class _Sweep(click.Group):
    """Adds the commands of other packages, and turns our errors into a line and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *entry_points(group="amc_sweep.commands").names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        points = [] if cmd_name in self.commands else entry_points(group="amc_sweep.commands", name=cmd_name)
        return next((point.load() for point in points), self.commands.get(cmd_name))

    def invoke(self, ctx: click.Context) -> Any:
        fill_closed_streams()
        try:
            return super().invoke(ctx)
        except SweepError as error:
            _leave(f"Error: {error}", REFUSED)
        except OSError as error:
            silence(sys.stdout)  # which may be the cause
            _leave(f"Error: {error.filename or 'cannot write'}: {error.strerror or error}", REFUSED)
        except MemoryError:
            _leave("Error: out of memory. Finished cells are kept; `sweep plan` shows what a grid needs", REFUSED)
        except KeyboardInterrupt:
            _leave("Interrupted. Finished cells are kept: submit again to go on.", INTERRUPTED)


def _leave(line: str, status: int) -> NoReturn:
    try:
        click.echo(line, err=True)
    except OSError:
        silence(sys.stderr)
    sys.exit(status)


@click.group(
    cls=_Sweep, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="amc-sweep")
def main() -> None:
    """Sweep a grid of adversarial modulation-classification experiments into one Zarr dataset."""
