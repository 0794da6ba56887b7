"""What a user does to the panel."""

import time

import slicer
from PyQt5 import QtCore, QtTest

from . import dialogs
from .pythonqt import to_pyqt

PATIENCE_S = 300


def click(button, *answers):
    """Click with the mouse, ready to give these answers to the dialogs that follow."""
    slicer.app.processEvents()
    assert button.enabled and button.visible, f"{button.text} cannot be clicked"
    dialogs.answers.extend(answers)
    QtTest.QTest.mouseClick(to_pyqt(button), QtCore.Qt.LeftButton)


def click_cell(table, row):
    table = to_pyqt(table)
    QtTest.QTest.mouseClick(
        table.viewport(), QtCore.Qt.LeftButton, pos=table.visualItemRect(table.item(row, 0)).center()
    )


def type_path(field, path):
    field.edit.text = str(path)
    QtTest.QTest.keyClick(to_pyqt(field.edit), QtCore.Qt.Key_Return)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        slicer.app.processEvents()
        time.sleep(0.002)


def wait_during(panel, condition):
    """Wait for a lasting state of the running job, and fail at once if the job ends without it."""
    wait_until(lambda: condition() or not panel.activity.busy)
    assert panel.activity.busy, f"the job ended first: {panel.activity.status.text}"


def finish(panel):
    """Wait for the panel's job and for the views, and return the message that the user sees."""
    wait_until(lambda: not panel.activity.busy)
    settle(panel)
    assert panel.activity.status.visible or not panel.activity.status.text
    return panel.activity.status.text


def settle(panel):
    """Wait for all that the panel has put off."""
    slicer.app.processEvents()
    timers = to_pyqt(panel.parent).findChildren(QtCore.QTimer)
    wait_until(lambda: not any(timer.isActive() and timer.isSingleShot() for timer in timers))


def run(panel, button, *answers):
    click(button, *answers)
    return finish(panel)
