"""Write the same labelled frames in every format, as the programs behind users' files do."""

import json
import pickle
from functools import partial

import h5py
import numpy as np
import scipy.io

NAMES = np.repeat(["8PSK", "BPSK", "QAM16"], 4)
SNR_DB = np.tile([-2, -2, 10, 10], 3)


def noise(*shape):
    return np.random.default_rng(0).standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


FRAMES = noise(len(NAMES), 16)


def iq(frames, axis=1):
    return np.stack([frames.real, frames.imag], axis)


def read_all(recording):
    return recording.read(np.arange(len(recording)))


def write_npz(path, save=np.savez, **changes):
    arrays = {"X": FRAMES, "y": NAMES, "snr": SNR_DB} | changes
    with path.open("wb") as file:
        save(file, **{name: array for name, array in arrays.items() if array is not None})
    return path


def write_hdf5(path, options=None, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **options or {})
    return path


def cells(frames=FRAMES):
    """RadioML's dict, in another order than the rows."""
    starts = reversed(range(0, len(frames), 2))
    return {(str(NAMES[row]), int(SNR_DB[row])): iq(frames[row : row + 2]) for row in starts}


def write_pickle(path, content, protocol=4):
    path.write_bytes(pickle.dumps(content, protocol))
    return path


def write_python2_pickle(path, frames=FRAMES):
    """Protocol 0 as Python 2 writes it, with the samples in an 8-bit `str`."""
    text = "(d"
    for (name, snr_db), array in cells(frames).items():
        shape = "".join(f"I{size}\n" for size in array.shape)
        text += (
            f"(S'{name}'\nI{snr_db}\ntcnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR"
            f"(I1\n({shape}tcnumpy\ndtype\n(S'f4'\nI0\nI1\ntR(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\n"
            f"S{repr(array.tobytes())[1:]}\ntbs"
        )
    path.write_bytes(f"{text}.".encode())
    return path


def write_matlab5(path, **changes):
    with path.open("wb") as file:
        scipy.io.savemat(file, {"X": FRAMES, "y": NAMES, "snr": SNR_DB} | changes)
    return path


def write_matlab73(path, **changes):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in ({"X": FRAMES, "y": NAMES, "snr": SNR_DB} | changes).items():
            _matlab73_variable(file, name, array)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def _matlab73_variable(file, name, array):
    kind = "double"
    if array.dtype.kind == "O":
        texts = [_matlab73_variable(file, f"#refs#/{name}{i}", np.array([t])) for i, t in enumerate(array)]
        kind, array = "cell", np.array([text.ref for text in texts], h5py.ref_dtype)
    elif array.dtype.kind == "U":
        padded = np.char.ljust(array, np.char.str_len(array).max())
        kind, array = "char", np.array([[ord(letter) for letter in text] for text in padded], np.uint16)
    elif array.dtype.kind == "c":
        array = array.astype(complex).view([("real", float), ("imag", float)])
    else:
        array = array.astype(float)
    dataset = file.create_dataset(name, data=np.atleast_2d(array).T, compression="gzip")
    dataset.attrs["MATLAB_class"] = np.bytes_(kind)
    return dataset


def annotation(label, start, count=None):
    fields = {"core:label": label, "core:sample_start": start, "core:sample_count": count}
    return {key: value for key, value in fields.items() if value is not None}


def write_sigmf(base, data, annotations, captures=({"core:sample_start": 0},), **fields):
    fields = {"datatype": "cf32_le", "version": "1.2.0"} | fields
    metadata = {
        "global": {f"core:{key}": value for key, value in fields.items()},
        "captures": captures,
        "annotations": annotations,
    }
    base.parent.mkdir(parents=True, exist_ok=True)
    base.with_name(fields.get("dataset", f"{base.name}.sigmf-data")).write_bytes(data)
    meta = base.with_name(f"{base.name}.sigmf-meta")
    meta.write_text(json.dumps(metadata))
    return meta


def write_sigmf_frames(base, frames=FRAMES):
    length = frames.shape[1]
    annotations = [
        annotation(name, row * length, length) | {"lab:snr_db": int(SNR_DB[row])} for row, name in enumerate(NAMES)
    ]
    extension = {"name": "lab", "version": "1.0.0", "optional": True}
    return write_sigmf(base, frames.tobytes(), annotations, extensions=[extension])


def _from_frames(write, layout, path, frames=FRAMES):
    return write(path, X=layout(frames))


WRITERS = {
    "npz": partial(_from_frames, write_npz, iq),
    "compressed npz": partial(_from_frames, partial(write_npz, save=np.savez_compressed), np.asarray),
    "python 2 pickle": write_python2_pickle,
    "python 3 pickle": lambda path, frames=FRAMES: write_pickle(path, cells(frames)),
    "hdf5": partial(_from_frames, partial(write_hdf5, y=NAMES.astype("S"), snr=SNR_DB), partial(iq, axis=2)),
    "matlab 5": partial(_from_frames, write_matlab5, np.asarray),
    "matlab 7.3": partial(_from_frames, write_matlab73, np.asarray),
    "sigmf": write_sigmf_frames,
}
