import io
import json
import os
import pickle
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import models
import numpy as np
import pytest
from cases import assert_close
from model_files import KEPT, KINDS, X, fitted, pack, results, unpack

import marquardt as mq

REGRESSION = KEPT / "regression-1.npz"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and resource limits")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.mq"


def test_a_new_process_gets_the_same_bits(tmp_path, run_python):
    originals = {kind: fitted(kind) for kind in KINDS}
    for kind, model in originals.items():
        model.save(tmp_path / kind)
    run_python(f"""
        import os, pickle, sys
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        from model_files import KINDS, mq, results
        os.chdir({str(tmp_path)!r})
        with open("results", "wb") as file:
            pickle.dump([(results(m), str(m)) for m in map(mq.load, KINDS)], file)
    """)
    for kind, loaded in zip(KINDS, pickle.loads((tmp_path / "results").read_bytes()), strict=True):
        np.testing.assert_equal(loaded, (results(originals[kind]), str(originals[kind])))


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_version_1_still_open(kind):
    found = results(mq.load(KEPT / f"{kind}-1.npz"))
    expected = json.loads((KEPT / f"{kind}-1.json").read_text())
    assert found.keys() == expected.keys()
    for name, values in found.items():
        if values.dtype.kind == "U":
            assert values.tolist() == expected[name]
        else:
            assert_close(values, expected[name], 1e-10, name)


@pytest.mark.parametrize("model", models.regressions().values(), ids=models.regressions())
def test_any_model_comes_back_from_exactly_its_path(path, model):
    model.save(str(path))
    loaded, inputs = mq.load(path), models.inputs_for(model)
    np.testing.assert_array_equal(loaded.predict(inputs), model.predict(inputs), strict=True)
    assert (loaded.networks, loaded.input_names) == (model.networks, model.input_names)
    assert list(path.parent.iterdir()) == [path]


def test_a_fit_to_constant_targets_comes_back_with_its_intervals(path):
    model = mq.fit(X, [3.0] * len(X))
    model.save(path)
    np.testing.assert_equal(results(mq.load(path)), results(model))


@pytest.mark.parametrize(
    "classes",
    [[False, True], [-7, 2**60], np.uint8([3, 9]), [0.5, 2.0], ["", "1"], models.AWKWARD[:3]],
)
def test_labels_keep_their_type(path, classes):
    models.classifier(classes).save(path)
    np.testing.assert_array_equal(mq.load(path).classes, np.array(classes), strict=True)


def test_a_compressed_or_big_endian_copy_loads(tmp_path):
    with np.load(REGRESSION) as archive:
        swapped = {name: a.astype(a.dtype.newbyteorder(">")) for name, a in archive.items()}
    np.savez_compressed(tmp_path / "copy.npz", **swapped)
    np.testing.assert_equal(results(mq.load(tmp_path / "copy.npz")), results(mq.load(REGRESSION)))


@posix_only
@pytest.mark.parametrize("write", ["save", "to_c", "to_onnx"])
def test_a_full_disk_leaves_the_earlier_file(path, write):
    import resource

    model = mq.load(REGRESSION)
    getattr(model, write)(path)
    earlier, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            getattr(model, write)(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == earlier
    assert list(path.parent.iterdir()) == [path]


def test_a_crash_leaves_the_earlier_file(path):
    path.write_bytes(b"earlier")
    crash = "import os, sys, marquardt; os.fsync = lambda _: os._exit(9); "
    code = crash + "marquardt.load(sys.argv[1]).save(sys.argv[2])"
    assert subprocess.run([sys.executable, "-c", code, REGRESSION, path]).returncode == 9
    assert path.read_bytes() == b"earlier"


def test_a_model_that_could_not_be_loaded_is_not_saved(path):
    model = mq.load(REGRESSION)
    model.networks[1].x[0] = np.nan
    with pytest.raises(ValueError, match=r"networks\[1\].x has NaN"):
        model.save(path)
    assert not list(path.parent.iterdir())


@posix_only
def test_links_permissions_and_pipes_stay(tmp_path, path):
    model, link, pipe = mq.load(REGRESSION), tmp_path / "link", tmp_path / "pipe"
    path.touch(0o600)
    link.symlink_to(path)
    model.save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert mq.load(path).networks == model.networks
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        model.to_c(pipe)
        assert b"pipe_predict" in reader.read()


def test_a_bad_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.model\.npz"):
        mq.load(REGRESSION).save(tmp_path / "absent" / "model.npz")
    with pytest.raises(FileNotFoundError):
        mq.load(tmp_path / "absent")
    with pytest.raises(TypeError, match="not int"):
        mq.load(0)


def refusal(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"cannot load .*model\.mq") as caught:
        mq.load(path)
    return str(caught.value)


def test_a_truncated_or_altered_file_says_so(path):
    whole = REGRESSION.read_bytes()
    for length in [2, *range(4, len(whole), 397), len(whole) - 1]:
        assert "truncated" in refusal(path, whole[:length])
    weights = unpack(REGRESSION)[1]["member0.x"].tobytes()
    assert "member0.x is damaged" in refusal(path, whole.replace(weights, weights[::-1]))


def test_a_foreign_file_says_so(path):
    arrays = io.BytesIO()
    np.savez(arrays, weights=X)
    for content in b"", b"x,y\n1,2\n", pickle.dumps(X), arrays.getvalue(), pack({"a": 1}, {}):
        assert "not a marquardt model file" in refusal(path, content)
    assert "load_matlab" in refusal(path, b"MATLAB 5.0 MAT-file")


CHANGES = {
    "newer format version 3": lambda header, _: header.update(version=3, kind="other"),
    "sizes disagree: the array member0.x": lambda header, _: header["members"][0].update(
        sizes=[2, 10**12, 2]
    ),
    "sizes disagree: the array shares": lambda _, arrays: arrays.update(shares=[1.0]),
    "scaling keeps 3 input": lambda _, arrays: arrays["inputs.scale"].fill(1),
    "sizes disagree: header.inputs.names": lambda header, _: header["inputs"]["names"].pop(),
    "noise is missing": lambda _, arrays: arrays.pop("noise"),
    "member1.x has NaN": lambda _, arrays: arrays["member1.x"].fill(np.nan),
    "must be float64": lambda _, arrays: arrays.update(shares=np.float32([0.5, 0.5])),
    "header.flat must be true or false": lambda header, _: header.update(flat="no"),
    "got 'gelu'": lambda header, _: header["members"][0].update(f=["gelu", "purelin"]),
}


@pytest.mark.parametrize("message", CHANGES)
def test_a_file_that_contradicts_itself_says_where(path, message):
    header, arrays = unpack(REGRESSION)
    CHANGES[message](header, arrays)
    assert message in refusal(path, pack(header, arrays))


def test_sizes_that_only_agree_with_each_other_allocate_nothing(path):
    header, _ = unpack(REGRESSION)
    header["inputs"]["columns"] = 10**12
    file = io.BytesIO(pack(header, {}))
    with zipfile.ZipFile(file, "a") as archive, archive.open("inputs.center.npy", "w") as entry:
        claim = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(entry, claim)
    assert "inputs.center is truncated" in refusal(path, file.getvalue())


def test_loading_runs_no_code(tmp_path, path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    header, arrays = unpack(KEPT / "classifier-1.npz")
    arrays["classes"] = np.array([Trap()] * 3)
    assert "classes has the wrong type" in refusal(path, pack(header, arrays))
    assert not (tmp_path / "ran").exists()


def test_a_model_takes_only_parts_that_its_file_can_hold(tmp_path):
    net, scaler = mq.Network([2, 2], seed=0), mq.Scaler.identity(2)
    model = mq.Model.from_network(net)
    model.input_names = np.array([450, 550])
    with pytest.raises(ValueError, match=r"output_names must have 2 name\(s\), got \('ab',\)"):
        model.output_names = "ab"
    model.save(tmp_path / "named.npz")
    assert mq.load(tmp_path / "named.npz").input_names == ("450", "550")
    with pytest.raises(ValueError, match="flat needs one output"):
        mq.Model([net], [1], scaler, scaler, flat=True)
    with pytest.raises(TypeError, match="inputs must be a marquardt Scaler"):
        mq.Model.from_network(net, np.ones((2, 2)))
