"""Calibrate a simulated pressure sensor from 200 readings, and test the model on 2,000 others."""

import time

import numpy as np

import marquardt as mq

rng = np.random.default_rng(0)
kilopascals, celsius = rng.uniform([20, -10], [400, 60], (2200, 2)).T
volts = 5 * np.tanh(kilopascals / 450) * (1 - 0.002 * celsius) + rng.normal(0, 0.002, 2200)
X, y = np.column_stack([volts, celsius]), kilopascals

start = time.perf_counter()
model = mq.fit(X[:200], y[:200])
seconds = time.perf_counter() - start

error = np.sqrt(np.mean((model.predict(X[200:]) - y[200:]) ** 2))
low, high = model.interval(X[200:])
covered = np.mean((low <= y[200:]) & (y[200:] <= high))
print(model)
print(
    f"Fitted in {seconds:.2f} s. On 2,000 rows that it has not seen, the RMSE is {error:.3f} kPa,"
)
print(f"and {covered:.1%} lie within its 95% intervals.")
