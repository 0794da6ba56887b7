"""The click tests, from the checkout. Each file of clicks/ gets one start of the host."""

import pytest

TOPICS = """segment standby results dose transforms export marks atlas batch commissioning choices failures windows
installer console"""


@pytest.mark.parametrize("topic", TOPICS.split())
def test_clicks(run_clicks, topic):
    run_clicks(f"{topic}.py")


def test_a_real_planning_ct(run_clicks, data):
    run_clicks("planning_ct.py", PLANNING_CT=str(data / "planning-ct"))
