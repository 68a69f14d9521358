"""The models and keys that a result holds: copies of their cache files, where opening the result never looks."""

import json
from collections.abc import Iterator, Mapping

from amc_sweep.caching import record
from amc_sweep.caching.cache import Cache
from amc_sweep.caching.storage import Folder
from amc_sweep.core.errors import InputError
from amc_sweep.planning.artifacts import Kept
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.plan import Plan
from amc_sweep.results.reader import ARCHIVE, read_attributes

INDEX = f"{ARCHIVE}/index.json"
# To Zarr the folder is an empty array in a subgroup, so that it warns of no foreign files and lists none.
_NODES = {
    "archive/zarr.json": {"zarr_format": 3, "node_type": "group", "attributes": {}},
    f"{ARCHIVE}/zarr.json": {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [0],
        "data_type": "uint8",
        "fill_value": 0,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [1]}},
        "chunk_key_encoding": {"name": "default"},
        "codecs": [{"name": "bytes"}],
        "dimension_names": ["none"],
    },
}


def empty_archive(plan: Plan) -> dict[str, bytes]:
    """Its files before any work. The index gives the stage and coordinates of each artifact that is to come."""
    kept = [parcel for parcel in plan.parcels if parcel.stage.is_kept]
    index = {own.cache_key: {"stage": own.stage.name, "coordinates": plan.places.coordinates(own)} for own in kept}
    return {name: json.dumps(content).encode() for name, content in (_NODES | {INDEX: index}).items()}


def checksums(result: Folder) -> dict[str, str]:
    """Of the artifacts that a result holds, by cache key."""
    archive = Cache(result.location)
    headers = {name: archive.header(f"{ARCHIVE}/{name}") for name in result.names(ARCHIVE) if name.isalnum()}
    return {cache_key: header.checksum for cache_key, header in headers.items() if header}


def store_new(result: Folder, inventory: Inventory, held: dict[str, str]) -> set[str]:
    """Copy in the artifacts that are complete but not yet `held`. Returns those that the cache has lost meanwhile."""
    lost = set()
    for parcel in inventory.plan.parcels:
        if parcel.stage.is_kept and parcel.cache_key not in held and inventory.is_complete(parcel):
            content = inventory.cache.folder.read(name := inventory.cache.name(parcel)) or b""
            if (found := record.unpack(content)) and found[0].checksum == inventory.checksums[parcel.cache_key]:
                result.replace(f"{ARCHIVE}/{parcel.cache_key}", content)
                held[parcel.cache_key] = found[0].checksum
            else:
                inventory.cache.read(name)  # which removes a damaged file
                lost.add(parcel.cache_key)
    return lost


def kept_in_result(location: str) -> Iterator[Kept]:
    if read_attributes(location)["format_version"] == 1:
        raise InputError(f"{location} is from version 0.1.0, whose results hold no models; use `extract --cache DIR`")
    result, damaged = Folder(location), []
    index: Mapping[str, Mapping[str, object]] = json.loads(result.read(INDEX) or "{}")
    for cache_key, entry in index.items():
        if (content := result.read(f"{ARCHIVE}/{cache_key}")) is None:
            continue
        if found := record.unpack(content):
            about = found[0].notes[record.ABOUT] | {"coordinates": entry["coordinates"]}
            yield Kept(str(entry["stage"]), cache_key, found[1], about)
        else:
            damaged.append(result.path(f"{ARCHIVE}/{cache_key}"))
    if damaged:
        raise InputError(f"{', '.join(damaged)} is damaged; delete that, and submit again to copy it from the cache")
