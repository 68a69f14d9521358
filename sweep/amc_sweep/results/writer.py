"""Writes the result. It is laid out once and then only filled, so it opens at every moment."""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore

from amc_sweep.caching.storage import Folder
from amc_sweep.core.errors import InputError
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.ledger import PENDING
from amc_sweep.planning.outputs import Output
from amc_sweep.planning.plan import Plan
from amc_sweep.results import archive, layout, superseded
from amc_sweep.results.reader import ATTRIBUTES, ROOT, UNFINISHED, open_lazily, read_attributes, read_root, zarr_store
from amc_sweep.results.redundancy import what_only_it_has

_CODECS = (ZstdCodec(level=1), Crc32cCodec())
_AT_FIRST = {"state": "running", "stages": {}, "earlier_results": {}}


def refuse_foreign(location: str) -> None:
    folder = Folder(location)
    if read_root(location):
        read_attributes(location)  # which refuses a later format
    elif (names := folder.names("")) and UNFINISHED not in names:
        raise InputError(f"{location} exists and is not a result of `sweep submit`; choose another --out")


def refuse_another_grids(location: str, grid_file: str | None) -> None:
    """Two grid files of one name would take turns at the same default result."""
    owner = (read_root(location) or {}).get("attributes", {}).get("grid_file")
    if grid_file and owner and (other := Path(location, owner).resolve()).is_file() and not other.samefile(grid_file):
        raise InputError(f"{location} is the result of another grid, {other}; give this one its own with --out")


class ResultWriter:
    """Opens the result for a plan whose ledgers are filled from the cache. The caller holds the lock."""

    def __init__(self, location: str, inventory: Inventory) -> None:
        self.location, self._folder = location, Folder(location)
        self._inventory, self._plan = inventory, inventory.plan
        superseded.tidy(location)
        labels, old = layout.coordinates(self._plan), read_root(location)
        attributes = layout.provenance(self._plan, labels, location)
        self._attributes = attributes | _AT_FIRST
        if beside_dims := " ".join(sorted(str(name) for name in labels.coords if name not in labels.dims)):
            self._attributes["coordinates"] = beside_dims  # as xarray marks them
        self._archived = archive.checksums(self._folder)
        self._written: dict[str, Any] = dict.fromkeys(self._plan.ledgers, -1)
        if old and old["attributes"].get("identity") == attributes["identity"] and self._can_refill(labels):
            self._root = old
        else:
            files = _empty_result(self._plan, labels, attributes | _AT_FIRST) | archive.empty_archive(self._plan)
            self._root = self._create(files, replacing=old is not None)
            self._archived, self._written = {}, dict.fromkeys(self._plan.ledgers, PENDING)
            self._open_arrays()

    def keep_artifacts(self) -> set[str]:
        """Copy in new models and keys. Returns the cache keys of any that the cache has lost."""
        return archive.store_new(self._folder, self._inventory, self._archived)

    def flush(self, attributes: dict[str, Any]) -> None:
        """Write every chunk with a cell that changed: values, then statuses, then the root."""
        states = {name: ledger.status.copy() for name, ledger in self._plan.ledgers.items()}
        changed = {name: np.append(state != self._written[name], False) for name, state in states.items()}
        with self._folder.reporting("write to"):
            for array, output, stage in sorted(self._filled(), key=lambda filled: filled[1].is_status):
                for region in layout.chunk_regions(output):
                    if changed[stage][output.index.values[region]].any():
                        array[region] = output.gather(region)
        self._written = states
        self._attributes |= attributes
        self._root = read_root(self.location) or self._root  # with whatever the user has added meanwhile
        self._root["attributes"] |= self._attributes
        self._root["attributes"].pop(superseded.MARK, None)
        self._folder.replace(ATTRIBUTES, json.dumps(self._attributes).encode())
        self._folder.replace(ROOT, json.dumps(self._root).encode())

    def delete_redundant(self) -> None:
        """Delete the earlier results of which this one holds everything, and note why the others stay."""
        constants, reasons = [name for name, output in self._plan.outputs.items() if not output.ledger], {}
        for earlier in superseded.earlier_results(self.location):
            if reason := what_only_it_has(earlier, self.location, constants):
                reasons[Path(earlier).name] = reason
            else:
                superseded.discard(earlier, self.location)
        if reasons:
            self.flush({"earlier_results": reasons})

    def _filled(self) -> Iterator[tuple[Any, Output, str]]:
        for name, output in self._plan.outputs.items():
            if output.ledger and output.ledger.cells:
                yield self._arrays[name], output, output.ledger.stage.name

    def _open_arrays(self) -> None:
        with self._folder.reporting("read"):
            group = zarr.open_group(zarr_store(self.location, read_only=False), mode="r+")
        self._arrays: dict[str, Any] = {name: group[name] for name in self._plan.outputs}

    def _can_refill(self, labels: xr.Dataset) -> bool:
        """Whether every stored value is one that this run has too. Not so if the cache was deleted."""
        try:
            if not self._archived.items() <= self._inventory.checksums.items():
                return False
            self._open_arrays()
            for name, output in self._plan.outputs.items():
                has_values = not output.is_status and (output.ledger is None or output.ledger.cells)
                for region in layout.chunk_regions(output) if has_values else ():
                    written, known = self._arrays[name][region], output.gather(region)
                    unwritten = np.isnan(written) if output.ledger else np.isnan(written) & np.isnan(known)
                    if not (unwritten | (written == known)).all():
                        return False
            found = open_lazily(self.location)
            return all(_same(found[name].values, label.values) for name, label in labels.coords.items())
        except Exception:  # a damaged result is set aside like any other
            return False

    def _create(self, files: dict[str, bytes], replacing: bool) -> dict[str, Any]:
        folder, root = self._folder, json.loads(files.pop(ROOT))
        if folder.is_local:
            draft = superseded.draft_of(folder)  # so that a full disk stops the run before the old result moves
        else:
            if replacing:
                superseded.move_aside(folder)
            (draft := folder).replace(UNFINISHED, b"")
        with folder.reporting("write to"):
            for parent in {name.rpartition("/")[0] for name in files} if draft.is_local else ():
                draft.fs.makedirs(draft.path(parent), exist_ok=True)
            draft.fs.pipe({draft.path(name): content for name, content in files.items()})
            draft.replace(ROOT, json.dumps(root).encode())
            draft.remove(UNFINISHED)
            if folder.is_local:
                if replacing:
                    superseded.move_aside(folder)
                Path(draft.root).rename(folder.root)  # which replaces nothing but an empty folder
        return dict(root)


def _same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return (
        np.array_equal(first, second, equal_nan=True) if first.dtype.kind == "f" else first.tolist() == second.tolist()
    )


def _empty_result(plan: Plan, labels: xr.Dataset, attributes: dict[str, Any]) -> dict[str, bytes]:
    """The files of a result with its labels and constants, in which every cell is pending."""
    files: dict[str, Any] = {}
    store = MemoryStore(files)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")
        labels.assign_attrs(attributes).to_zarr(
            store,
            zarr_format=3,
            consolidated=False,
            encoding={name: {"compressors": _CODECS} for name in labels.coords},
        )
        group = zarr.open_group(store)
        for name, output in plan.outputs.items():
            array = group.create_array(
                name,
                shape=output.index.shape + output.inner_shape,
                chunks=layout.chunk_shape(output),
                dtype=layout.dtype_of(output),
                fill_value=0 if output.is_status else np.nan,
                compressors=_CODECS,
                dimension_names=layout.dims_of(output),
                attributes=layout.attributes_of(output),
            )
            if output.ledger is None:
                array[...] = output.gather(())
        zarr.consolidate_metadata(store)
    return {name: content.to_bytes() for name, content in files.items()}
