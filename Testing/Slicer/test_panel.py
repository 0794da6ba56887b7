"""The click tests, from the checkout. Each file of clicks/ gets one start of the host."""

import pytest


@pytest.mark.parametrize(
    "topic", ["segment", "transforms", "export", "atlas", "batch", "choices", "failures", "installer", "console"]
)
def test_clicks(run_clicks, topic):
    run_clicks(f"{topic}.py")


def test_a_real_planning_ct(run_clicks, data):
    run_clicks("planning_ct.py", PLANNING_CT=str(data / "planning-ct"))
