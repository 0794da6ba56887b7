import os

import pytest

from ParotidSegLib.workers import in_workers


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_the_items_that_crash_their_worker_are_lost(jobs):
    def square(number):
        return os._exit(9) if number in (2, 7) else number**2

    outcomes = list(in_workers(square, {str(number): number for number in range(9)}, jobs))
    assert sorted(outcomes) == [(str(number), None if number in (2, 7) else number**2) for number in range(9)]
