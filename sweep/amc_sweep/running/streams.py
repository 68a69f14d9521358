"""Lets a run go on when what it prints has nowhere to go."""

import os
from contextlib import suppress
from typing import IO


def fill_closed_streams() -> None:
    """Otherwise the next file that is opened takes a closed stream's number, and gets what is printed."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def silence(stream: IO[str] | None) -> None:
    """Send a broken stream, and what it still has to flush, to nowhere."""
    with suppress(OSError, ValueError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
        if stream:
            os.dup2(nowhere.fileno(), stream.fileno())
