"""Model files: the kept ones, and copies with changes.

tests/kept/ has a file of each kind from each format version, with what it predicted when it was
written. Later releases must open them, so they are never replaced. For a new version, run this.
"""

import io
import json
from pathlib import Path

import numpy as np
from raw_data import batches

import marquardt as mq
from marquardt._formats.npz.writing import VERSION

KEPT = Path(__file__).parent / "kept"
KINDS = "regression", "classifier", "narx"
X = np.array([[0.1, 5, 101], [-0.7, 5, 99.5], [0.4, 6, 100], [2.0, 5, 103], [0.0, 4, 100.2]])


def results(model):
    """All that a model with three inputs says about X."""
    if isinstance(model, mq.NarxModel):
        y = X[:, 0]
        return {"simulate": model.simulate(X, y[:2]), "predict": model.predict(X, y)}
    found = {"predict": model.predict(X), "derivative": model.derivative(X)}
    if isinstance(model, mq.ClassifierModel):
        return found | {"predict_proba": model.predict_proba(X)}
    return found | {"interval": np.array(model.interval(X))}


def fitted(kind):
    import pandas as pd

    rng = np.random.default_rng(0)
    a, c, noise = rng.uniform(-1, 1, (3, 80))
    inputs = pd.DataFrame({"angle": a, "fixed": 5, "pressure": 100 + 2 * c})
    small = {"hidden": 3, "members": 2, "epochs": 30}
    if kind == "classifier":
        return mq.fit_classifier(
            inputs, np.array(["à", "b", "c"])[np.digitize(a + c, [-0.4, 0.4])], **small
        )
    y = np.sin(2 * a) + c + 0.05 * noise
    if kind == "narx":
        y = pd.Series(np.convolve(y, 0.5 ** np.arange(80))[:80], name="level")
        return mq.fit_narx(inputs, y, input_lags=[0, 2], output_lags=[1], **small)
    return mq.fit(inputs, pd.DataFrame({"flow": y, "same": 3, "heat": a * c + noise / 9}), **small)


def with_every_error_bar(**keywords):
    """A model with a fallback, and with a network for the size of its errors."""
    X, y, _ = batches(20, readings=12)
    y += np.random.default_rng(0).normal(0, 0.1, len(y)) * (1 + X[:, 0])
    model = mq.fit(X, y, sample_weight=1 + np.arange(len(y)) % 2, epochs=20, **keywords)
    assert model._committee.gate.groups.size
    assert model.uncertainty.calibration.networks
    return model


def unpack(path):
    """The header and the other arrays."""
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").item()), arrays


def pack(header, arrays):
    file = io.BytesIO()
    np.savez(file, header=json.dumps(header), **arrays)
    return file.getvalue()


if __name__ == "__main__":
    for kind in KINDS:
        path = KEPT / f"{kind}-{VERSION}.npz"
        if not path.exists():
            model = fitted(kind)
            model.save(path)
            expected = {name: values.tolist() for name, values in results(model).items()}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
