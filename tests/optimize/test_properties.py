"""What holds for any network, layout of data, method and combination of keywords."""

import pickle

import numpy as np
import pytest
from cases import DIFFERENTIABLE, make_case
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import marquardt as mq
from marquardt import reference

seeds = st.integers(0, 2**32)
layouts = st.sampled_from(
    [
        np.asarray,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda array: np.flip(np.flip(array).copy()),
        lambda array: np.repeat(array, 2, axis=0)[::2],
        lambda array: array.astype(">f8"),
    ]
)
batches = {"batch_size": st.sampled_from([None, 1, 4]), "shuffle": st.booleans()}
methods = st.one_of(
    *map(st.builds, [mq.LMBP, mq.BayesianLM, mq.VLBP, mq.LBFGS, mq.SCG, mq.RProp]),
    st.builds(mq.GeodesicLM, accelerate=st.booleans(), approximate=st.booleans()),
    st.builds(mq.CGBP, beta=st.sampled_from(mq.CGBP.choices)),
    st.builds(mq.SDBP, **batches),
    st.builds(mq.MOBP, **batches),
)


@st.composite
def cases(draw, widest, most_rows):
    sizes = draw(st.lists(st.integers(1, widest), min_size=2, max_size=4))
    f = [draw(st.sampled_from(DIFFERENTIABLE)) for _ in sizes[2:]]
    f.append(draw(st.sampled_from([*DIFFERENTIABLE, "softmax"])))
    losses = ["squared", "cross_entropy"] if f[-1] in ("logsig", "softmax") else ["squared"]
    return make_case(
        sizes,
        draw(st.integers(1, most_rows)),
        f,
        [draw(st.booleans()) for _ in f],
        loss=draw(st.sampled_from(losses)),
        weights=draw(st.sampled_from([None, "rows", "errors"])),
        gaps=draw(st.booleans()),
        seed=draw(seeds),
    )


@st.composite
def trainings(draw):
    case, method = draw(cases(widest=5, most_rows=40)), draw(methods)
    n = len(case.net.x)
    optional = {
        "penalty": st.sampled_from([1e-6, 0.1, 100]),
        "bound": st.sampled_from([0.05, 0.7, 10]),
        "noise": st.just(0.1),
        "free": st.lists(st.integers(0, n - 1), min_size=1, unique=True),
        "validation": st.just((case.P[::-1] + 0.1, case.T[::-1])),
        "seed": seeds,
    }
    keywords = draw(st.fixed_dictionaries({}, optional=optional))
    return case, method, {name: keywords[name] for name in keywords if name not in method.refuses}


@pytest.mark.usefixtures("instruction_set")
@given(cases(widest=12, most_rows=150), layouts, st.floats(0, 1))
def test_sums_match_the_reference_and_add_over_rows(case, layout, fraction):
    net, P, T, keywords = case
    H, g = reference.normal_equations(net, P, T, **keywords)
    actual = net.normal_equations(layout(P), layout(T), **keywords)
    assert_allclose(actual[0], H, atol=1e-12 * max(H.max(), 1))
    assert_allclose(actual[1], g, atol=1e-12 * max(np.abs(g).max(), 1))

    cut = int(fraction * len(P))
    parts = [net(layout(part)) for part in np.split(P, [cut]) if len(part)]
    assert_allclose(np.vstack(parts), net(P), atol=1e-13)


@given(trainings(), layouts)
def test_training_keeps_every_promise(training, layout):
    (net, P, T, data), method, keywords = training
    x0 = net.x.copy()
    run = mq.train(net, layout(P), layout(T), method, epochs=6, **data, **keywords)

    assert run.stop != "diverged"
    assert {len(column) for column in run.history.values()} == {run.epochs + 1}
    F = reference.error(reference.with_parameters(net, run.x), P, T, **data)
    assert run.F[-1] == pytest.approx(F, rel=1e-9, abs=1e-12)
    free = keywords.get("free", slice(None))
    assert np.abs(net.x[free]).max() <= keywords.get("bound", np.inf)
    assert np.array_equal(np.delete(net.x, free), np.delete(x0, free))
    if "validation" in keywords:
        held_out = reference.error(net, *keywords["validation"], loss=data["loss"])
        assert run.history["validation"].min() == pytest.approx(held_out, rel=1e-9, abs=1e-12)
    if type(method) in (mq.LMBP, mq.GeodesicLM, mq.LBFGS, mq.CGBP) and "noise" not in keywords:
        assert (np.diff(run.history["objective"]) <= 0).all()


@given(trainings(), st.integers(0, 5))
def test_resuming_changes_no_bit(training, first):
    (net, P, T, data), method, keywords = training
    other = net.copy()
    whole = mq.train(net, P, T, method, epochs=6, **data, **keywords)
    part = mq.train(other, P, T, method, epochs=first, **data, **keywords)
    assume(part.stop == "epochs")
    both = mq.train(other, P, T, epochs=6 - first, resume=pickle.loads(pickle.dumps(part)))
    np.testing.assert_equal((other.x, both.history), (net.x, whole.history))
    assert both.stop == whole.stop


@given(cases(widest=4, most_rows=20), methods, st.integers(-200, 200), st.integers(-200, 200))
@pytest.mark.filterwarnings("ignore:F (overflowed|or its derivatives)")
def test_data_of_any_size_leaves_finite_weights(case, method, input_power, target_power):
    net, P, T, keywords = case
    if keywords["loss"] == "squared":
        T = T * 10.0**target_power
    P = P * 10.0**input_power
    assume(np.isfinite(net.error(P, T, **keywords)))
    run = mq.train(net, P, T, method, epochs=5, **keywords)
    assert np.isfinite(run.F).all()
    assert np.isfinite(net.x).all()
