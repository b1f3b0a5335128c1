import os
import struct
import tracemalloc

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from lassobook.data.dictionary import make_course_frequencies, make_unit_dictionary
from lassobook.data.inspect import validate_data_files
from lassobook.data.music import load_music
from lassobook.data.sinusoids import load_sinusoids
from lassobook.errors import InputError


@pytest.fixture
def variables():
    rng = np.random.default_rng(0)
    return {
        "t": rng.standard_normal(50),
        "X": make_unit_dictionary(50, make_course_frequencies(30)),
        "Xinterp": rng.standard_normal((70, 60)),
        "n": np.arange(50, dtype=np.uint8),
        "ninterp": np.linspace(0, 49, 70),
        "Ttrain": rng.standard_normal(1000),
        "Ttest": rng.standard_normal(1200),
        "Xaudio": make_unit_dictionary(364, make_course_frequencies(20)),
        "fs": np.uint16([9100]),
    }


def save_v73(path, variables, **declared_shapes):
    """As MATLAB lays it out: HDF5 after a 512-byte header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if name in declared_shapes:
                dataset = file.create_dataset(name, declared_shapes[name][::-1], "f8", chunks=True)
            else:
                dataset = file.create_dataset(name, data=value.reshape(len(value), -1).T, compression="gzip")
            kind = dataset.dtype.name
            dataset.attrs["MATLAB_class"] = np.bytes_({"float64": "double"}.get(kind, kind))
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def encode_element(data_type, content):
    return struct.pack("<II", data_type, len(content)) + content + bytes(-len(content) % 8)


def encode_object(name, class_name):
    """Return a level 5 variable of MATLAB's opaque class, which has a class name in place of a shape."""
    dimensions, empty_name = encode_element(5, struct.pack("<ii", 1, 1)), encode_element(1, b"")
    reference = (
        encode_element(6, struct.pack("<II", 13, 0)) + dimensions + empty_name + encode_element(6, bytes(4))
    )
    names = b"".join(encode_element(1, text) for text in (name, b"MCOS", class_name))
    return encode_element(
        14, encode_element(6, struct.pack("<II", 17, 0)) + names + encode_element(14, reference)
    )


def save_with_objects(path, variables, first_name=b"label"):
    savemat(path, variables, do_compression=True)
    content = path.read_bytes()
    first, last = encode_object(first_name, b"string"), encode_object(b"saved_at", b"datetime")
    path.write_bytes(content[:128] + first + content[128:] + last)


def save_v73_with_objects(path, variables):
    save_v73(path, variables | {"label": np.uint32([0xDD000000, 2, 1, 1, 1, 1])})
    with h5py.File(path, "r+") as file:
        file["label"].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
        file.create_group("#subsystem#").create_dataset("MCOS", data=np.zeros(3))


WRITERS = {
    "v7 with objects": save_with_objects,
    "v7.3 with objects": save_v73_with_objects,
    "v4": lambda path, arrays: savemat(path, arrays, format="4"),
    "v5 rows": lambda path, arrays: savemat(path, arrays, oned_as="row"),
    "v7 columns": lambda path, arrays: savemat(path, arrays, oned_as="column", do_compression=True),
    "v7.3": save_v73,
    "single": lambda path, arrays: savemat(path, {name: np.float32(value) for name, value in arrays.items()}),
    "extras": lambda path, arrays: savemat(
        path, {"note": "mine", "cell": np.array([1, "a"], object)} | arrays
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_way_of_saving_gives_the_same_data(tmp_path, variables, writer):
    path = tmp_path / "my data å.mat"
    WRITERS[writer](path, variables)
    validate_data_files(path, None)
    sinusoids, music = load_sinusoids(path), load_music(path)
    for name, value in (vars(sinusoids) | vars(music)).items():
        if isinstance(value, np.ndarray):
            assert value.dtype == np.float64 and value.shape == variables[name].shape
            np.testing.assert_allclose(value, variables[name], rtol=1e-6)
    assert 40 * music.fs == 364000
    np.testing.assert_allclose(music.frequencies[::2], make_course_frequencies(20), atol=1e-6)
    assert (music.source, music.clean_test, sinusoids.synthetic) == ("archive", None, False)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("Xaudio", None, "no variable Xaudio"),
        ("t", np.ones(49), "t has 49 values but X has 50 rows"),
        ("t", np.ones((25, 2)), "t must be one row or one column"),
        ("t", np.zeros((0, 0)), "t must be one row or one column"),
        ("t", np.full(50, np.nan), "t contains NaN"),
        ("t", np.full(50, 1j), "t is complex"),
        ("t", "fifty", "t must be a full numeric array"),
        ("X", np.ones((50, 61)), "X must have .* in pairs"),
        ("Xinterp", np.ones((70, 62)), "Xinterp has 62 columns"),
        ("Ttrain", np.ones(363), "Ttrain has 363 samples, less than one frame"),
        ("Ttest", np.zeros(1200), "Ttest is all zeros"),
        ("fs", 8820.5, "fs must be a scalar integer"),
        ("fs", [8820, 8820], "fs must be a scalar integer"),
    ],
)
def test_a_bad_variable_is_named(tmp_path, variables, name, value, message):
    variables[name] = value
    savemat(tmp_path / "a.mat", {key: item for key, item in variables.items() if item is not None})
    with pytest.raises(InputError, match=f"^a.mat: {message}"):
        validate_data_files(tmp_path / "a.mat", None)


@pytest.mark.parametrize("writer", ["v5 rows", "v7 columns", "v7.3"])
@pytest.mark.parametrize("fraction", [0, 0.0005, 0.3, 0.99])
def test_a_truncated_file_is_refused(tmp_path, variables, writer, fraction):
    path = tmp_path / "a.mat"
    WRITERS[writer](path, variables)
    os.truncate(path, int(fraction * path.stat().st_size))
    with pytest.raises(InputError, match=r"^a\.mat: .*truncated"):
        validate_data_files(path, None)


def test_a_required_variable_that_is_an_object_is_named(tmp_path, variables):
    del variables["t"]
    save_with_objects(tmp_path / "a.mat", variables, b"t")
    with pytest.raises(InputError, match="t must be a full numeric array, got object"):
        validate_data_files(tmp_path / "a.mat", None)


def test_other_file_types_are_refused(tmp_path):
    (tmp_path / "a.mat").write_text("# Created by Octave\n# name: t\n# type: matrix\n" * 9)
    with pytest.raises(InputError, match=r"not a \.mat file.*-v7"):
        validate_data_files(tmp_path / "a.mat", None)
    with pytest.raises(InputError, match="there is no file"):
        validate_data_files(tmp_path / "b.mat", None)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("Xaudio", (4002, 100)), ("X", (50, 10**6)), ("Xinterp", (10**6, 60)), ("Ttest", (10**9, 1))],
)
def test_an_oversized_variable_is_refused_unread(tmp_path, variables, name, shape):
    save_v73(tmp_path / "a.mat", variables, **{name: shape})
    tracemalloc.start()
    with pytest.raises(InputError, match=f"{name} is .* past the limit"):
        validate_data_files(tmp_path / "a.mat", None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_the_dictionary_gives_the_published_lambda_max(real_data):
    t = np.loadtxt(real_data / "course-t.txt")
    assert np.abs(load_sinusoids().X.T @ t).max() == pytest.approx(24.5742, abs=1e-4)
