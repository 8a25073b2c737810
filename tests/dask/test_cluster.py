"""Training on a Dask cluster of two processes, on loopback."""

import logging
import os
import time
from unittest.mock import patch

import numpy as np
import pytest
from cases import assert_close, smooth_data

import marquardt as mq

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
psutil = pytest.importorskip("psutil")

P, T = smooth_data(40_000, inputs=4)
BLOCK_ROWS = 10_000


@pytest.fixture(scope="module")
def client():
    with (
        patch.dict(os.environ),  # Dask sets OMP_NUM_THREADS=1 for this process too
        dask.config.set({"distributed.scheduler.work-stealing": False}),  # it may move a block
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def train(P, T, method=None, **keywords):
    net = mq.Network([4, 3, 1], seed=0)
    return mq.train(net, P, T, method or mq.LMBP(), **{"epochs": 5} | keywords)


def task_stream(client):
    time.sleep(0.15)  # older Dask also reports the tasks of the last 0.1 s
    return distributed.get_task_stream(client)


def spread():
    return [da.from_array(array, chunks=(BLOCK_ROWS, -1)) for array in (P, T)]


def test_workers_follow_the_local_run_and_exchange_only_sums(client):
    def bytes_sent(dask_worker):
        return dask_worker.transfer_outgoing_bytes_total

    sent = []

    def note(run):
        sent.append(sum(client.run(bytes_sent).values()))

    run = train(*spread(), callback=note)
    assert_close(run.F / train(P, T).F, np.ones(6), 1e-9)
    assert 0 < sent[-1] - sent[0] < P[:BLOCK_ROWS].nbytes


def test_blocks_on_one_worker_are_dealt_out_once(client):
    first = min(client.nthreads())
    data = client.persist(spread(), workers=[first])
    with task_stream(client) as stream:
        train(*data, epochs=2)
    workers = [task["worker"] for task in stream.data if "normal_equations" in task["key"][0]]
    assert (len(workers), workers.count(first)) == (8, 4)


@pytest.mark.parametrize("face", ["client", "executor"])
def test_restarts_and_size_searches_give_the_local_results(client, face):
    def searches(executor):
        data, keywords = (P[:100], T[:100]), {"starts": 2, "epochs": 5, "executor": executor}
        restarts = mq.restart(mq.Network([4, 3, 1], seed=0), *data, **keywords)
        return [*restarts.errors, *mq.search_layers(*data, [2, 3], **keywords).errors]

    with task_stream(client) as stream:
        errors = searches(client if face == "client" else client.get_executor())
    assert errors == searches(None)
    assert len(stream.data) == 6


def test_a_workers_complaint_reaches_the_caller(client):
    inputs, targets = spread()
    inputs[BLOCK_ROWS + 2, 3] = np.inf
    with pytest.raises(ValueError, match="P has infinity in row 10002, column 3"):
        train(inputs, targets)


@pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")  # older Dask
def test_killing_a_worker_changes_no_bit(client):
    keywords = {"method": mq.GeodesicLM(), "epochs": 3, "validation": 0.2}
    killed = []

    def kill_a_worker_with_blocks(run):
        if run.epochs == 1:
            held = client.has_what()
            address = max(held, key=lambda worker: len(held[worker]))
            (nanny,) = (n for n in client.cluster.workers.values() if n.worker_address == address)
            psutil.Process(nanny.pid).kill()
            killed.extend(held[address])

    disturbed = train(*spread(), callback=kill_a_worker_with_blocks, **keywords)
    with dask.config.set(scheduler="synchronous"):
        calm = train(*spread(), **keywords)
    assert killed
    assert np.array_equal(disturbed.F, calm.F)
    assert np.array_equal(disturbed.x, calm.x)
