import collections
import pickle
import zlib

import joblib
import numpy as np
import pytest

import tf_util as U
from tests.storage.samples import MakesFolder, write_pickle
from tf_util.storage.pickles import limits

PLAIN = [
    [None, True, 2**70, 0.5, 1j, "é", b"\xff", bytearray(b"a"), (), b""],
    {(1, "a"): {2}, 3: frozenset([4])},
    collections.OrderedDict(b=1, a=2),
    collections.deque([1, 2], maxlen=3),
]
ARRAYS = [
    np.arange(6, dtype=np.float32).reshape(2, 3),
    np.asfortranarray(np.arange(6).reshape(2, 3)),
    np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2),
    np.zeros((0, 3)),
    np.array(True),
    np.array(["a", "bc"]),
    np.array([None, "a", 1], object),
    np.array(["2017-05-24"], "M8[D]"),
    np.ones(2, [("x", "f4"), ("y", "i2", (2,))]),
    np.float16(1.5),
]
PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


def assert_is_the_sample(loaded):
    plain, arrays = loaded
    assert repr(plain) == repr(PLAIN)
    assert [(type(x), x.dtype, x.shape, repr(x.tolist())) for x in arrays] == [
        (type(x), x.dtype, x.shape, repr(x.tolist())) for x in ARRAYS
    ]
    assert arrays[0].flags.writeable


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("trusted", [False, True])
def test_data_of_every_protocol(protocol, trusted, tmp_path):
    path = write_pickle(tmp_path / "p", [PLAIN, ARRAYS], protocol)
    assert_is_the_sample(U.load_pickle(path, trusted))


@pytest.mark.parametrize("suffix", ["", ".z", ".gz", ".bz2", ".xz", ".lzma"])
def test_joblib_files(suffix, tmp_path):
    joblib.dump([PLAIN, ARRAYS], tmp_path / f"p{suffix}")
    assert_is_the_sample(U.load_pickle(tmp_path / f"p{suffix}"))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"a": [np.array([x], object)]}])
def test_code_is_refused_by_name_unless_trusted(protocol, wrap, tmp_path):
    path = write_pickle(tmp_path / "p", wrap(MakesFolder(tmp_path / "ran")), protocol)
    with pytest.raises(pickle.UnpicklingError, match=r"mkdir.*trusted=True"):
        U.load_pickle(path)
    assert not (tmp_path / "ran").exists()
    U.load_pickle(path, trusted=True)
    assert (tmp_path / "ran").exists()


def test_code_inside_a_joblib_array_of_objects(tmp_path):
    joblib.dump(np.array([MakesFolder(tmp_path / "ran")], object), tmp_path / "p")
    with pytest.raises(U.StorageError, match="mkdir"):
        U.load_pickle(tmp_path / "p")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("value", [np.ndarray, np.load, set, U.Trajectory, U.save_variables])
def test_a_class_or_function_is_not_data(value, tmp_path):
    with pytest.raises(U.StorageError, match=value.__name__):
        U.load_pickle(write_pickle(tmp_path / "p", [value]))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_cut_is_an_eof_error(protocol, tmp_path):
    data = pickle.dumps({"w": np.ones(3)}, protocol)
    for length in range(len(data)):
        (tmp_path / "p").write_bytes(data[:length])
        with pytest.raises(EOFError, match=str(tmp_path)):
            U.load_pickle(tmp_path / "p")


def doubled(levels):
    value = ()
    for _ in range(levels):
        value = (value, value)
    return value


@pytest.mark.parametrize(
    "data, reason",
    [
        (b"\x80\x04\x8e" + (2**40).to_bytes(8, "little") + b".", "claims"),
        (b"\x80\x04\x95" + (2**40).to_bytes(8, "little") + b"N.", "claims"),
        (b"\x80\x05\x96" + (2**40).to_bytes(8, "little") + b".", "claims"),
        (b"\x80\x02N" + b"\x85" * 1000 + b".", "nested"),
        (b"(" * 1000, "nested"),
        (pickle.dumps(doubled(60)), "limit"),
        (b"\x80\x02}" + pickle.dumps(doubled(60), 2)[2:-1] + b"Ns.", "limit"),
    ],
    ids=["bytes", "frame", "bytearray", "tuples", "marks", "repeats", "repeats in a key"],
)
def test_a_small_file_cannot_ask_for_much(data, reason, tmp_path):
    (tmp_path / "p").write_bytes(data)
    with pytest.raises(U.StorageError, match=reason):
        U.load_pickle(tmp_path / "p")


def test_the_limit_on_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    (tmp_path / "p").write_bytes(zlib.compress(pickle.dumps(bytes(10**6))))
    with pytest.raises(U.StorageError, match="unpacks to more"):
        U.load_pickle(tmp_path / "p")
    assert U.load_pickle(tmp_path / "p", trusted=True) == bytes(10**6)


def test_the_pickle_module():
    assert U.get_pickle_module() is pickle
