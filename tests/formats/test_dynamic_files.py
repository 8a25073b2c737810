"""A dynamic model in a file, and as C."""

import json
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plants import held, lag, mixer, mixer_model
from test_export_c import CPP, ENVIRONMENT, C, compile_program

import marquardt as mq

PROGRAM = """
#include <stdio.h>
#include "plant.h"
enum { ROWS = 120 };
int main(void) {
  static REAL u[ROWS][plant_INPUTS], y[ROWS][plant_OUTPUTS];
  static plant_state state;
  long started, pushed;
  if (scanf("%ld %ld", &started, &pushed) != 2) return 1;
  if (getchar() != '\\n') return 1;
  if (!fread(u, sizeof u, 1, stdin) || !fread(y, sizeof y, 1, stdin)) return 1;
  plant_start(&state, u[0], y[0], started);
  for (long t = started; t < pushed; ++t) plant_push(&state, u[t], y[t]);
  for (long t = pushed; t < ROWS; ++t) plant_step(&state, u[t], y[t]);
  return !fwrite(y, sizeof y, 1, stdout);
}
"""


def run_in_c(folder, u, y, started, pushed, dtype):
    data = f"{started} {pushed}\n".encode() + u.astype(dtype).tobytes() + y.astype(dtype).tobytes()
    done = subprocess.run(
        [folder / "main"], input=data, capture_output=True, env=ENVIRONMENT, check=True
    )
    return np.frombuffer(done.stdout, dtype).reshape(y.shape)


@pytest.mark.parametrize(
    ("compiler", "real", "dtype", "tolerance"),
    [(C, "double", "float64", 1e-8), (CPP, "float", "float32", 2e-3)],
)
def test_c_starts_from_measurements_as_python_does(tmp_path, compiler, real, dtype, tolerance):
    model, (u, y) = mixer_model(), mixer(120, 3)
    model.to_c(tmp_path / "plant.h", dtype=dtype)
    assert compile_program(tmp_path, compiler, PROGRAM.replace("REAL", real)).stderr == ""
    y.iloc[[5, 70], 0] = np.nan
    numbers, spread = u.assign(mode=u["mode"] == "on").to_numpy(float), y.std().to_numpy() + 1e-9
    for started, pushed in (1, 1), (10, 10), (100, 100), (80, 100):
        run = run_in_c(tmp_path, numbers, y.to_numpy(), started, pushed, dtype)
        errors = (run - model.simulate(u, y[:pushed]))[pushed:] / spread
        assert np.abs(errors).max() < tolerance


def test_c_keeps_the_early_measurements_of_an_output_with_no_later_ones(tmp_path):
    model, (u, y) = mixer_model(), mixer(120, 3)
    model.to_c(tmp_path / "plant.h")
    assert compile_program(tmp_path, C, PROGRAM.replace("REAL", "double")).stderr == ""
    y.iloc[2:, 0] = np.nan
    run = run_in_c(
        tmp_path, u.assign(mode=u["mode"] == "on").to_numpy(float), y.to_numpy(), 12, 12, "float64"
    )
    assert_allclose(run[12:], model.simulate(u, y[:12])[12:], rtol=1e-8, atol=1e-11)


def test_c_of_one_linear_member(tmp_path):
    u = held(120, 3)
    model = mq.fit_dynamics(u, lag(u), states=2, hidden=(), members=1)
    model.to_c(tmp_path / "plant.h")
    assert compile_program(tmp_path, C, PROGRAM.replace("REAL", "double")).stderr == ""
    assert_allclose(run_in_c(tmp_path, u, lag(u), 9, 9, "float64"), lag(u), atol=1e-5)


def test_a_file_gives_the_same_bits(tmp_path):
    model, (u, y) = mixer_model(), mixer(100, 3)
    model.save(tmp_path / "plant.npz")
    loaded = mq.load(tmp_path / "plant.npz")
    assert_array_equal(loaded.interval(u, y[:20]), model.interval(u, y[:20]))
    assert_array_equal(loaded.predict(u, y, 3), model.predict(u, y, 3))
    assert str(loaded) == str(model)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda h, a: h["systems"][0].update(states=4), "system0.W has shape"),
        (lambda h, a: h["systems"][0].update(hidden=10**12), "system0.W has shape"),
        (lambda h, a: h["systems"][0].update(starts=0), r"systems\[0\].starts must be at least 1"),
        (lambda h, a: h["systems"][1].update(taps=[[2, 0], [0, 0]]), r"taps\[0\]\[0\]"),
        (lambda h, a: h["systems"][1].update(taps=[[0, 10**9], [0, 0]]), r"taps\[0\]\[1\]"),
        (lambda h, a: h.update(systems=[]), "must have a state-space model"),
        (lambda h, a: h.update(flat=True), "flat needs one output"),
        (lambda h, a: h["free_run"].update(linear_error=[]), "linear_error has 0 entries"),
        (lambda h, a: h["outputs"]["encodings"][0].update(knee=1.0), "no logarithms"),
        (lambda h, a: h["narx"]["lags"].update(inputs=1, input_names=None), "same inputs"),
        (lambda h, a: a.pop("narx.member1.x"), "narx.member1.x is missing"),
        (lambda h, a: a.pop("shares"), "shares is missing"),
        (lambda h, a: a["noise"].fill(-1), "negative variance"),
        (lambda h, a: a["system2.spread"].fill(-1), "negative variance"),
        (lambda h, a: a["system3.N"].fill(np.nan), "system3.N has NaN"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, damage, message):
    mixer_model().save(tmp_path / "plant.npz")
    with np.load(tmp_path / "plant.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header").item())
    damage(header, arrays)
    np.savez(tmp_path / "plant.npz", header=json.dumps(header), **arrays)
    with pytest.raises(ValueError, match=message):
        mq.load(tmp_path / "plant.npz")
