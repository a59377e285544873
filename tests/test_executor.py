"""`executor=` and `progress=`: work sent elsewhere gives the bits of a local run."""

import pickle
import threading
import time
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Event

import regomi
from regomi._run.executor import MAX_IN_FLIGHT, run_blocks


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 150)) + rng.normal(size=(300, 1))
    values[:, ::3] = values[:, ::3].round()
    values[:5, 7] = np.nan
    frame = pd.DataFrame(values).add_prefix("c")
    return frame.assign(label=np.where(values[:, 1] > 0, "up", "down"), copy=frame["c1"])


def bits(result):
    return np.asarray(result).tobytes()


def test_a_cluster_gives_the_local_bits(client, table):
    executor = client.get_executor()
    remote = regomi.pairwise(table, executor=executor)
    assert list(remote.columns) == list(table.columns)
    assert bits(remote) == bits(regomi.pairwise(table))
    keywords = {"normalize": True, "rng": 3}
    remote = regomi.scores(table, table["label"], executor=executor, **keywords)
    assert bits(remote) == bits(regomi.scores(table, table["label"], **keywords))


def test_a_workers_error_reaches_the_caller(client, table):
    with pytest.raises(ValueError, match="c7"):
        regomi.pairwise(table, executor=client.get_executor(), nan_policy="raise")


def test_a_worker_killed_midway_changes_nothing(client, table):
    victim = next(iter(client.cluster.workers.values())).process.process
    gate_name = "victim is dead"

    class KillsAWorker(Executor):
        """Holds tasks on the workers until both are busy, and then kills one."""

        submitted = 0

        def submit(self, function, *args):
            future = client.get_executor().submit(after_event, gate_name, function, *args)
            self.submitted += 1
            if self.submitted == 8:
                while not all(client.processing().values()):
                    time.sleep(0.01)
                victim.kill()
                Event(gate_name).set()
            return future

    def after_event(name, function, *args):
        Event(name).wait()
        return function(*args)

    remote = regomi.pairwise(table, executor=KillsAWorker())
    assert not victim.is_alive()
    assert bits(remote) == bits(regomi.pairwise(table))


def test_interrupting_a_call_spares_another_with_equal_blocks(client):
    def held(value):
        Event("both are waiting").wait()
        return value

    class Tells(Executor):
        def submit(self, function, *args):
            future = client.get_executor().submit(function, *args)
            submitted.set()
            return future

    def interrupted():
        yield "same", (7,)
        raise KeyboardInterrupt

    submitted = threading.Event()
    with ThreadPoolExecutor(1) as threads:
        other = threads.submit(lambda: list(run_blocks(Tells(), held, [("same", (7,))])))
        submitted.wait()
        with pytest.raises(KeyboardInterrupt):
            list(run_blocks(client.get_executor(), held, interrupted()))
        Event("both are waiting").set()
        assert other.result(timeout=60) == [("same", 7)]


def test_a_task_carries_only_its_columns():
    sizes = []

    class Weighs(ThreadPoolExecutor):
        def submit(self, function, *args):
            sizes.append(len(pickle.dumps((function, args))))
            return super().submit(function, *args)

    table = np.random.default_rng(0).normal(size=(200, 1_000))
    with Weighs(2) as executor:
        regomi.scores(table, table[:, 0], executor=executor)
    assert max(sizes) < table.nbytes / 10
    assert sum(sizes) < 1.5 * table.nbytes


class ByHand(Executor):
    """Finishes its first task as the test says, and leaves the others waiting."""

    def __init__(self, finish):
        self.finish = finish
        self.futures = []

    def submit(self, function, *args):
        self.futures.append(Future())
        if len(self.futures) == 1:
            self.finish(self.futures[0])
        return self.futures[-1]


def endless():
    return ((key, ()) for key in range(10**9))


def test_few_tasks_are_in_flight_and_leaving_cancels_them():
    executor = ByHand(lambda future: future.set_result("done"))
    results = run_blocks(executor, print, endless())
    assert next(results) == (0, "done")
    assert len(executor.futures) == MAX_IN_FLIGHT
    results.close()
    assert all(future.cancelled() for future in executor.futures[1:])


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt, CancelledError])
def test_an_error_cancels_the_rest_and_is_not_retried(error):
    executor = ByHand(lambda f: f.cancel() if error is CancelledError else f.set_exception(error()))
    with pytest.raises(error):
        list(run_blocks(executor, print, endless()))
    assert len(executor.futures) == MAX_IN_FLIGHT
    assert all(future.cancelled() for future in executor.futures[1:])


def test_every_task_comes_back_under_its_key():
    with ThreadPoolExecutor(2) as executor:
        results = dict(run_blocks(executor, pow, ((n, (n, 2)) for n in range(200))))
    assert results == {n: n * n for n in range(200)}


def test_progress(table, capsys):
    reports = []
    with ThreadPoolExecutor(2) as executor:
        regomi.scores(table, table["c0"], executor=executor, progress=lambda *r: reports.append(r))
    assert reports == sorted(reports)
    assert reports[-1][0] == reports[-1][1]
    assert capsys.readouterr() == ("", "")
    regomi.scores(table, table["c0"], progress=True)
    shown = capsys.readouterr()
    assert "100%" in shown.err
    assert not shown.out


@pytest.mark.parametrize("is_conditional", [False, True])
def test_a_single_estimate_reports_its_fits_as_it_goes(is_conditional):
    def stop(done, total):
        if done:
            raise LookupError(done < total)

    x, *z, noise = np.random.default_rng(0).normal(size=(5, 400_000))
    y, z = np.abs(x * z[0] + z[1]) + noise, np.column_stack(z)
    sides = {"x": x, "given": z} if is_conditional else {"x": z}
    with pytest.raises(LookupError, match="True"):
        regomi.mutual_info(y=y, **sides, progress=stop)


@pytest.mark.parametrize("keyword", ["progress", "executor"])
def test_a_wrong_type_is_named(table, keyword):
    with pytest.raises(TypeError, match=keyword):
        regomi.pairwise(table, **{keyword: "yes"})
