import os

import pytest
from joblib.externals.loky import get_reusable_executor

from ParotidSegLib.workers import in_workers


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_the_items_that_crash_their_worker_are_lost(jobs):
    def square(number):
        return os._exit(9) if number in (2, 7) else number**2

    outcomes = list(in_workers(square, {str(number): number for number in range(9)}, jobs))
    assert sorted(outcomes) == [(str(number), None if number in (2, 7) else number**2) for number in range(9)]


def test_a_worker_uses_one_itk_thread(monkeypatch):
    def threads(_):
        import SimpleITK as sitk

        return sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()

    monkeypatch.setenv("ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "4")
    get_reusable_executor().shutdown()
    assert dict(in_workers(threads, {"a": 0, "b": 0}, 1)) == {"a": 1, "b": 1}
