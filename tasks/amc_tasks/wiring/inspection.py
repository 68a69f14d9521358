"""What `sweep inspect` prints."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from amc_sweep import InputError, Settings
from amc_sweep.caching.cache import Cache
from amc_sweep.caching.storage import locate
from amc_sweep.grids.grid import read_grid
from amc_sweep.grids.request import Request
from amc_tasks.recordings import drafting
from amc_tasks.recordings.formats import contents_of, open_recording
from amc_tasks.recordings.summary import summarise
from amc_tasks.wiring import datasets, own_models


def of_file(path: Path) -> Iterator[str]:
    """A file that needs an entry is no fault here, as long as its arrays can be listed."""
    contents = refusal = None
    with suppress(InputError, OSError):
        _, contents = contents_of(path)
    try:
        yield summarise(open_recording(path))
    except InputError as error:
        refusal = error
    if contents:
        yield from ["", "arrays", *drafting.listing(contents)][bool(refusal) :]
    if contents or (path.exists() and (not refusal or "entry of `datasets`" in str(refusal))):
        yield from ["", *drafting.draft(path, contents)]
    if refusal and not contents:
        raise refusal
    if refusal:
        yield from ["", f"# It is not read unaided. {' '.join(str(refusal).split())}"]


def of_grid(path: Path) -> Iterator[str]:
    grid = read_grid(Request.from_file(path))
    if not any(grid.entries.values()):
        raise InputError(f"{path} has no section `datasets` or `models`; name a recording to describe that")
    with TemporaryDirectory() as cache:
        p = Settings(grid, Cache(cache))
        try:
            for name in p.entries(datasets.SECTION.name):
                yield from [f"data set {name}", _dataset(p, name), ""]
            for name in p.entries(own_models.SECTION.name):
                yield from [f"model {name}", *_model(own_models.read_own_model(p, name)), ""]
        except InputError as error:
            raise grid.blame(error) from None


def _dataset(p: Settings, name: str) -> str:
    entry = p.entries(datasets.SECTION.name)[name]

    def find(text: str, members: Callable[[Path], list[Path]]) -> Path:
        members(path := Path(locate(text, entry.folder, follow_link=False)))  # which refuses one that is not there
        return path

    length = int(p.frame_length.min()) if p.frame_length.notnull().any() else None
    reader = pkgutil.resolve_name(entry.fields["reader"]) if ":" in entry.fields.get("reader", "") else None
    return summarise(open_recording(**datasets.opening(entry, find), frame_length=length, reader=reader))


def _model(model: own_models.OwnModel) -> Iterator[str]:
    numbers = sum(array.size for name, array in model.saved.items() if name.startswith("weights/"))
    yield f"file          {model.entry.fields['weights']}"
    yield f"form          {model.saved['form']}{f', of {numbers:,} numbers' * bool(numbers)}"
    yield f"input         {model.layout}, with scaling {model.scaling}"
    yield f"classes       {', '.join(model.classes)}"
