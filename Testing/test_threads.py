import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ParotidSegLib import Cancelled, Settings, segment, train
from ParotidSegLib.threads import in_threads
from Testing.synthetic.heads import head


def set_cores(monkeypatch, count):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(count), raising=False)


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    set_cores(monkeypatch, 2)


def test_items_run_side_by_side_and_come_back_in_order():
    meeting = threading.Barrier(2, timeout=60)
    assert in_threads(lambda n: (meeting.wait(), n * n)[1], range(6)) == [0, 1, 4, 9, 16, 25]


def test_the_first_items_error_is_raised():
    with pytest.raises(ValueError, match="'b'"):
        in_threads(int, ["1", "b", "c"])


def test_cancelling_drops_the_waiting_items_and_leaves_no_thread():
    started, before = [], threading.active_count()

    def cancel(*_):
        assert threading.current_thread() is caller
        raise Cancelled

    caller = threading.current_thread()
    with pytest.raises(Cancelled):
        in_threads(lambda n: (started.append(n), threading.Event().wait(0.05)), range(1000), cancel)
    assert len(started) < 1000
    assert threading.active_count() == before


def test_cores_that_are_taken_get_no_more_threads(monkeypatch):
    def stays(_):
        return in_threads(lambda _: threading.get_ident(), range(2)) == [threading.get_ident()] * 2

    assert not stays(0)
    assert in_threads(stays, range(2)) == [True, True]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert stays(0)


def test_the_libraries_share_the_cores_that_the_user_allows_and_only_meanwhile(builtin, monkeypatch):
    def counts(_):
        """Loading the model has loaded faiss, and with it OpenMP. The BLAS of its own follows that."""
        libraries = (one for one in threadpool_info() if one.get("threading_layer") != "openmp")
        return {(library["user_api"], library["num_threads"]) for library in libraries}

    set_cores(monkeypatch, 64)
    monkeypatch.setenv("OMP_NUM_THREADS", "6")
    with threadpool_limits(2):
        assert in_threads(counts, range(2)) == [{("blas", 1), ("openmp", 3)}] * 2
        assert counts(0) == {("blas", 2), ("openmp", 2)}


def test_a_model_does_not_depend_on_the_threads_order(small_atlas, tmp_path, monkeypatch):
    identities = set()
    for cores in (2, 5):
        set_cores(monkeypatch, cores)
        monkeypatch.setenv("PAROTIDSEG_CACHE", str(tmp_path / str(cores)))
        identities.add(train(small_atlas, Settings()).identity)
    assert len(identities) == 1


def test_both_sides_at_once_give_what_they_give_in_turn(builtin, monkeypatch):
    at_once = segment(head(0)[0], builtin)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    in_turn = segment(head(0)[0], builtin)
    assert at_once.mark == in_turn.mark
    np.testing.assert_allclose(at_once.probability().array, in_turn.probability().array, atol=0.005)
