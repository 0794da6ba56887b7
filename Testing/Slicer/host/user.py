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


def finish(panel):
    """Wait for the panel's job and for the views, and return its message."""
    wait_until(lambda: not panel.activity.busy)
    slicer.app.processEvents()
    return panel.activity.status.text


def run(panel, button, *answers):
    click(button, *answers)
    return finish(panel)
