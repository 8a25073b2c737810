"""The plots of fitted models show the numbers that they should."""

import numpy as np
import pandas as pd
import pytest
from cases import assert_close
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from raw_data import QUICK, quietly, readings, valves, with_every_encoding

import marquardt as mq

FRAME, Y = valves(120)
FRAME.loc[::10, "lift"] = np.nan
FRAME["seal"] = FRAME["seal"].replace("viton", "$^ viton_$")
GRADES = np.array(["_low", "$mid^$", "top"])[np.digitize(Y, [-0.3, 0.8])]
SEALS = sorted(set(FRAME["seal"]))


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()  # the labels would not parse as mathematics


@pytest.fixture(scope="module")
def model():
    return mq.fit(FRAME, Y, **QUICK)


@pytest.fixture(scope="module")
def classifier():
    return mq.fit_classifier(FRAME, GRADES, **QUICK)


def texts(artists):
    return [artist.get_text().replace(r"\$", "$").strip() for artist in artists]


def held(**columns):
    usual = {name: FRAME[name].median() for name in ("lift", "tested", "soak")}
    return pd.DataFrame(usual | {"seal": FRAME["seal"].mode()[0]} | columns)


def test_the_title_has_the_error_of_the_rows_that_are_drawn(model, ax):
    y = np.where(np.arange(120) < 5, np.nan, Y)
    mq.plot.predicted_vs_observed(model, FRAME, y, ax=ax)
    found = model.evaluate(FRAME, y)
    assert_close(ax.lines[0].get_data(), [Y[5:], model.predict(FRAME)[5:]])
    assert ax.get_title() == (
        f"RMSE {found.rmse[0]:.4g}, R² {found.r2[0]:.4f} on 115 rows (5 left out)"
    )


@pytest.mark.parametrize(
    ("against", "expected"),
    [
        ("row", np.arange(120)),
        (0, FRAME["lift"]),
        ("tested", FRAME["tested"]),
        ("soak", FRAME["soak"] / pd.Timedelta(hours=1)),
    ],
)
def test_residuals_against_an_input_or_the_order(model, ax, against, expected):
    x, errors = mq.plot.residuals(model, FRAME, Y, against, ax=ax).lines[0].get_data()
    np.testing.assert_array_equal(x, np.asarray(expected))
    assert_close(errors, Y - model.predict(FRAME))


def test_residuals_against_a_category(model, ax):
    frame = FRAME.assign(seal=["cork", *FRAME["seal"][1:]])
    places = mq.plot.residuals(model, frame, Y, "seal", ax=ax).lines[0].get_xdata()
    labels = np.array(texts(ax.get_xticklabels()))
    assert labels[np.round(places).astype(int)].tolist() == ["(unknown)", *FRAME["seal"][1:]]


def test_the_response_along_dates_has_the_data_on_it(model, ax):
    curve, data = mq.plot.model_response(model, FRAME, "tested", y=Y, ax=ax).lines
    assert_close(curve.get_ydata(), model.predict(held(tested=curve.get_xdata())), 1e-9)
    moved = model.predict(held(tested=FRAME["tested"])) + Y - model.predict(FRAME)
    np.testing.assert_array_equal(data.get_xdata(), FRAME["tested"])
    assert_close(data.get_ydata(), moved, 1e-9)


@pytest.mark.parametrize("values", [None, SEALS[:0:-1]])
def test_the_response_along_a_category(model, ax, values):
    mq.plot.model_response(model, FRAME, "seal", y=Y, values=values, ax=ax)
    rows = held(seal=values or SEALS)
    assert texts(ax.get_xticklabels()) == rows["seal"].tolist()
    assert_close(ax.lines[0].get_ydata(), model.predict(rows), 1e-9)
    assert_close([bar.get_y() for bar in ax.containers[0]], model.interval(rows)[0], 1e-9)
    assert len(ax.lines[1].get_xdata()) == FRAME["seal"].isin(rows["seal"]).sum()


def test_categories_with_numbers_for_labels(ax):
    frame = FRAME.assign(
        seal=pd.Categorical(FRAME["seal"].map(dict(zip(SEALS, [2, 1, 8], strict=True))))
    )
    model = mq.fit(frame, Y, **QUICK)
    found = mq.plot.model_response(model, frame, "seal", ax=ax).lines[0].get_ydata()
    assert_close(found, model.predict(held(seal=[1, 2, 8])), 1e-9)


@pytest.mark.parametrize("usual", range(3))
@pytest.mark.parametrize("along", range(4))
def test_one_hot_columns_always_have_one_that_is_set(usual, along, ax):
    flags = np.eye(3)[[0, 1, 2] * 4 + [usual]]  # each has the median 0
    X, weights = np.c_[flags, np.linspace(0, 1, 13)], np.array([1.0, 10, 100])
    model = mq.Model.from_network(mq.Network.from_weights([[[*weights, 0]]], [[0]], ["purelin"]))
    found = mq.plot.model_response(model, X, along, ax=ax).lines[0].get_ydata()
    if along == 3:
        assert set(found) == {weights[usual]}
    else:
        assert found[1] == weights[along]
        assert found[0] in np.delete(weights, along)


def test_a_nested_category_follows_and_a_free_one_stays(ax):
    rows = [("a", "a1", "red")] * 9 + [("a", "a2", "blue"), ("b", "b1", "red")] * 4
    frame = pd.DataFrame(rows + [("b", "b1", "blue")] * 5, columns=["maker", "type", "paint"])
    model = mq.fit(frame, np.arange(22.0), hidden=())
    found = mq.plot.model_response(model, frame, "maker", ax=ax).lines[0].get_ydata()
    assert_close(found, model.predict([["a", "a1", "red"], ["b", "b1", "red"]]))
    assert texts(ax.get_xticklabels()) == ["a", "b *"]
    assert "* with type as" in ax.get_title()


def test_wild_values_stay_out_of_view_and_decades_get_logarithms(ax):
    model, frame = with_every_encoding()
    x = mq.plot.model_response(model, frame, "lift", ax=Figure().subplots()).lines[0].get_xdata()
    assert -1 < x.min() < x.max() < 1
    mq.plot.model_response(model, frame, "leak", y=2 * model.predict(frame), ax=ax)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    (x, curve), (own, data) = (np.log(line.get_data()) for line in ax.lines)
    np.testing.assert_allclose(data - np.interp(own, x, curve), np.log(2), atol=1e-3)
    with pytest.raises(ValueError, match="does not read 'serial'"):
        mq.plot.model_response(model, frame, "serial")


@pytest.mark.parametrize("output", [None, "top"])
def test_the_response_of_a_classifier(classifier, ax, output):
    mq.plot.model_response(classifier, FRAME, "lift", y=GRADES, output=output, ax=ax)
    classes = classifier.classes.tolist()
    labels = texts(ax.get_legend().get_texts())
    assert labels == ([output] if output else classes)
    for label, curve, marks in zip(labels, ax.lines[::2], ax.lines[1::2], strict=True):
        expected = classifier.predict_proba(held(lift=curve.get_xdata()))
        assert_close(curve.get_ydata(), expected[:, classes.index(label)], 1e-9)
        assert_close(marks.get_xdata(), FRAME["lift"][label == GRADES].dropna())


def test_the_confusion_matrix_has_true_classes_in_its_rows(classifier, ax):
    labels = np.where(np.arange(120) < 9, "new", GRADES)
    mq.plot.confusion(classifier, FRAME, labels, ax=ax)
    found, drawn = classifier.evaluate(FRAME, labels), np.zeros((4, 4))
    for text in ax.texts:
        drawn[text.get_position()[::-1]] = int(text.get_text())
    np.testing.assert_array_equal(drawn, found.confusion)
    assert texts(ax.get_yticklabels()) == texts(ax.get_xticklabels()) == found.classes.tolist()
    assert_close(ax.images[0].get_array().diagonal(), found.recall)


@pytest.mark.parametrize("curved", [False, True])
def test_candidates_that_were_kept_are_marked(ax, curved):
    X, y = readings(80)
    model = quietly(mq.fit, X, y if curved else y - np.sin(2 * X[:, 0]) - X[:, 1] ** 2 + X[:, 0])
    kept, others, _ = mq.plot.candidates(model, ax=ax).lines
    assert texts(ax.get_xticklabels()) == list(model.report.tried)
    points = sorted(np.vstack([kept.get_xydata(), others.get_xydata()]).tolist())
    assert_close(np.array(points)[:, 1], model.report.tried_errors)
    assert len(kept.get_xdata()) == len({net.sizes for net in model.networks})


def test_bad_arguments_open_no_figure(model, classifier):
    plot = mq.plot
    for attempt, error, message in [
        (lambda: plot.candidates(model), ValueError, "without hidden"),
        (lambda: plot.confusion(model, FRAME, GRADES), TypeError, "ClassifierModel"),
        (lambda: plot.residuals(model, FRAME, Y, "size"), ValueError, "'lift'"),
        (lambda: plot.residuals(model, FRAME, Y * np.nan), ValueError, "no row has both"),
        (lambda: plot.model_response(model, FRAME, "seal", values=["cork"]), ValueError, "among"),
        (lambda: plot.model_response(model, FRAME, values=[]), ValueError, "empty"),
        (lambda: plot.model_response(model, FRAME, y=Y[1:]), ValueError, "120 rows"),
        (lambda: plot.model_response(model, FRAME.assign(lift=np.nan)), ValueError, "no value"),
        (lambda: plot.model_response(classifier, FRAME, y=GRADES[1:]), ValueError, "119 labels"),
        (lambda: plot.model_response(classifier, FRAME, output=0), ValueError, "'top'"),
    ]:
        with pytest.raises(error, match=message):
            attempt()
    assert not plt.get_fignums()
