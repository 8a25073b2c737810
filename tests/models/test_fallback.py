"""A committee that falls back on plainer networks where its members disagree."""

import pickle

import models
import numpy as np
import pytest
from model_files import pack, unpack, with_every_error_bar
from raw_data import batches

import marquardt as mq

PLAIN = mq.Scaler([1, -2, 0], [2, 0.5, 1])
MODELS = {
    "one output": models.with_fallback(models.committee(PLAIN, mq.Scaler([3], [0.1]))),
    "a constant": models.with_fallback(models.committee(PLAIN, mq.Scaler([7, 1, 0], [2, 0, -3]))),
    "softmax": models.with_fallback(models.classifier(["a", "b", "c"]).model, gain=20),
}
MODELS["known groups"] = models.with_fallback(MODELS["a constant"], 1, places=[0, 2])
NEW = batches(30, seed=1)[0]


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


@pytest.fixture(scope="module")
def fitted():
    return with_every_error_bar(threads=1)


def by_formula(model, X):
    """The predictions, and the trust of each row."""
    Z, near = model.inputs.encode(X), model._committee
    outputs = np.array([net(Z) for net in near.networks])
    mean = np.tensordot(near.shares, outputs, 1)
    gate = near.gate
    doubt = np.tensordot(near.shares, (outputs - mean) ** 2, 1) @ gate.gains
    if gate.groups.size:
        distances = np.linalg.norm(Z[:, None, gate.places] - gate.groups, axis=2)
        doubt += (distances.min(axis=1) / gate.radius) ** 2
    trust = 1 / (1 + doubt**2)
    plain = np.tensordot(near.fallback.shares, [net(Z) for net in near.fallback.networks], 1)
    return model.outputs.decode(plain + trust[:, None] * (mean - plain)), trust


def answers(model):
    bars = model.interval(NEW), model.interval(NEW, 0.5, noise=False)
    return [model.predict(NEW), model.std(NEW, sample_weight=3), *bars[0], *bars[1]]


@pytest.mark.usefixtures("instruction_set")
def test_predictions_follow_the_formula(model):
    X = models.inputs_for(model, 300)
    expected, trust = by_formula(model, X)
    assert np.nanmin(trust) < 0.3 < 0.7 < np.nanmax(trust)
    models.assert_matches(model.predict(X), expected)
    models.assert_matches(np.array([model.predict(row) for row in X]), expected)


@pytest.mark.usefixtures("instruction_set")
def test_derivatives_include_that_of_the_trust(model):
    X = models.inputs_for(model, 300)[:-1]
    X = X[np.abs(by_formula(model, X)[1] - 0.5) < 0.4]
    assert len(X) > 20
    steps = 1e-6 * np.eye(X.shape[1])
    expected = np.stack([model.predict(X + h) - model.predict(X - h) for h in steps], -1) / 2e-6
    np.testing.assert_allclose(model.derivative(X), expected, atol=1e-7)
    np.testing.assert_allclose(model.derivative(X[0]), expected[0], atol=1e-7)


def test_the_same_bits_at_any_number_of_threads(fitted):
    np.testing.assert_array_equal(answers(with_every_error_bar(threads=3)), answers(fitted))


def test_a_pickle_gives_the_same_bits(fitted):
    np.testing.assert_array_equal(answers(pickle.loads(pickle.dumps(fitted))), answers(fitted))


def test_a_file_gives_the_same_bits(fitted, tmp_path):
    fitted.save(tmp_path / "model.npz")
    loaded = mq.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(answers(loaded), answers(fitted))
    assert (loaded.report, str(loaded)) == (fitted.report, str(fitted))


def test_a_radius_too_large_to_square_is_refused(fitted, tmp_path):
    fitted.save(path := tmp_path / "model.npz")
    header, arrays = unpack(path)
    header["gate"]["radius"] = 1e308
    path.write_bytes(pack(header, arrays))
    with pytest.raises(ValueError, match="radius"):
        mq.load(path)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("gate.gains", np.negative),
        ("shares", lambda shares: 2 * shares),
        ("calibration.quantiles", np.flip),
        ("calibration.bounds", np.flip),
        ("weights", np.zeros_like),
    ],
)
def test_a_file_that_would_give_nonsense_is_refused(fitted, tmp_path, name, change):
    fitted.save(path := tmp_path / "model.npz")
    header, arrays = unpack(path)
    path.write_bytes(pack(header, arrays | {name: change(arrays[name]).copy()}))
    with pytest.raises(ValueError, match=name):
        mq.load(path)
