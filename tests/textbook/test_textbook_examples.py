"""Each script in examples/textbook runs, draws, and prints its result."""

import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot as plt

FOLDER = Path(__file__).parents[2] / "examples" / "textbook"
PRINTS = {
    "banana": "w = [0. 1. 1.9]",
    "decision_regions": "a[3] = array([[1.], [1.], [0.], [0.], [0.]])",
    "error_surfaces": "have F = 0 at [[10. -5.]]",
    "instar_selectivity": "b = -0.99: 1 of 36",
    "learning_rate": "the error reached its goal",
    "levenberg_marquardt": "F = 346.975",
    "momentum_filter": "γ = 0.9: the last cycle has mean 1.000",
    "one_step": "b[2] = array([0.73216495])",
    "orange": "W = [[ 1. -1. -1.]]",
    "overfitting": "weight decay: mean test error 0.04",
    "pineapple": "recalls [-1. -1. 1.]",
    "response": "p = [ 1. -1.]",
    "slides_network": "e₆, e₇ = [ 0.417",
    "trajectories": "the error reached its goal> From another start",
    "xor": "a[2] = array([[0.], [1.], [1.], [0.]])",
}


@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda path: path.stem)
def test_example(script, monkeypatch, capsys):
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.extend(plt.gcf().axes))
    try:
        runpy.run_path(str(script))
    finally:
        plt.close("all")
    assert shown
    assert all(ax.has_data() for ax in shown)
    assert PRINTS[script.stem] in " ".join(capsys.readouterr().out.split())
