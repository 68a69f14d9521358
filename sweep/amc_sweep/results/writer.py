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

from amc_sweep.caching.storage import PARTIAL, Folder, storage_options
from amc_sweep.core.errors import InputError
from amc_sweep.planning.outputs import Output
from amc_sweep.planning.plan import Plan
from amc_sweep.results import layout, superseded
from amc_sweep.results.reader import ROOT, open_result, read_root

_CODECS = (ZstdCodec(level=1), Crc32cCodec())


def refuse_foreign(location: str) -> None:
    folder = Folder(location)
    if folder.exists() and read_root(location) is None:
        names = folder.names("")
        if names and superseded.UNFINISHED not in names:
            raise InputError(f"{location} exists and is not a result of `sweep submit`; choose another --out")


class ResultWriter:
    """Opens the result for a plan whose ledgers are filled from the cache. The caller holds the lock."""

    def __init__(self, location: str, plan: Plan) -> None:
        self._folder, self._plan = Folder(location), plan
        labels = layout.coordinates(plan)
        identity = layout.identity(plan, labels)
        old = read_root(location)
        self.set_aside: list[str] = old["attributes"].get("set_aside", []) if old else []
        attributes = layout.provenance(plan) | {"identity": identity, "state": "running", "stages": {}}
        if old and old["attributes"].get("identity") == identity and self._can_refill(labels):
            self._root = old
            self._root["attributes"] |= attributes
        else:
            self._root = self._create(_empty_result(plan, labels, attributes), replacing=old is not None)
            self._open_arrays()
        self._written: dict[int, NDArray[np.int8]] = {}

    def flush(self, attributes: dict[str, Any]) -> None:
        """Write every chunk with a cell that changed: values, then statuses, then the root."""
        ledgers = {id(output.ledger): output.ledger for output in self._plan.outputs.values() if output.ledger}
        states = {number: ledger.status.copy() for number, ledger in ledgers.items()}
        changed = {number: np.append(state != self._written.get(number, -1), False) for number, state in states.items()}
        with self._folder.reporting("write to"):
            for array, output in sorted(self._filled(), key=lambda pair: pair[1].is_status):
                for region in layout.chunk_regions(output):
                    if changed[id(output.ledger)][output.index.values[region]].any():
                        array[region] = output.gather(region)
        self._written = states
        self._root["attributes"] |= attributes | {"set_aside": self.set_aside}
        self._folder.replace(ROOT, json.dumps(self._root).encode())

    def delete_redundant(self) -> None:
        location = self._folder.location
        # Only siblings: the list may have come with a result that the user copied from elsewhere.
        ours = [old for old in self.set_aside if old.startswith(location.removesuffix(".zarr") + ".")]
        self.set_aside = [old for old in ours if old != location and not superseded.delete_if_redundant(old, location)]

    def _filled(self) -> Iterator[tuple[Any, Output]]:
        return ((self._arrays[name], output) for name, output in self._plan.outputs.items() if output.ledger)

    def _open_arrays(self) -> None:
        location = self._folder.location
        with self._folder.reporting("read"):
            group = zarr.open_group(location, mode="r+", storage_options=storage_options(location))
        self._arrays: dict[str, Any] = {name: group[name] for name in self._plan.outputs}

    def _can_refill(self, labels: xr.Dataset) -> bool:
        """Whether every stored value is one that this run has too. Not so if the cache was deleted."""
        try:
            self._open_arrays()
            for name, output in self._plan.outputs.items():
                for region in () if output.is_status else layout.chunk_regions(output):
                    written, known = self._arrays[name][region], output.gather(region)
                    unwritten = np.isnan(written) if output.ledger else np.isnan(written) & np.isnan(known)
                    if not (unwritten | (written == known)).all():
                        return False
            found = open_result(self._folder.location)
            return all(_same(found[name].values, label.values) for name, label in labels.coords.items())
        except Exception:  # a damaged result is set aside like any other
            return False

    def _create(self, files: dict[str, bytes], replacing: bool) -> dict[str, Any]:
        folder, root = self._folder, json.loads(files.pop(ROOT))
        if folder.is_local:
            # Built beside its place, so that a full disk stops the run before the old result moves.
            draft = Folder(str(Path(folder.root).with_name(f".{Path(folder.root).name}{PARTIAL}")))
            draft.remove()
        else:
            self.set_aside += [superseded.move_aside(folder)] if replacing else []
            superseded.delete(folder)
            draft = folder
            draft.replace(superseded.UNFINISHED, b"")
        with folder.reporting("write to"):
            for parent in {name.rpartition("/")[0] for name in files} if draft.is_local else ():
                draft.fs.makedirs(draft.path(parent), exist_ok=True)
            draft.fs.pipe({draft.path(name): content for name, content in files.items()})
            draft.replace(ROOT, json.dumps(root).encode())
            draft.remove(superseded.UNFINISHED)
            if folder.is_local:
                self.set_aside += [superseded.move_aside(folder)] if replacing else []
                folder.remove()  # at most an empty folder, or the remains of a deletion
                Path(draft.root).rename(folder.root)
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
