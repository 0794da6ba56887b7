"""Slicer's `qt` module, made from PyQt5.

PythonQt differs from PyQt in ways that break code: a Qt property is an attribute and hides its getter, an unknown
attribute cannot be set, signals are named by C++ signature, and calls take no keywords. `Wrapper` enforces these.
"""

import sys
import types

from PyQt5 import QtCore, QtGui, QtWidgets, sip

slot_errors = []  # PythonQt prints an exception in a slot and goes on, so the tests look here.


def to_pyqt(value):
    if isinstance(value, list | tuple):
        return [to_pyqt(item) for item in value]
    return value._target if isinstance(value, Wrapper) else value


def from_pyqt(value):
    if isinstance(value, list | tuple):
        return tuple(from_pyqt(item) for item in value)
    return Wrapper(value) if isinstance(value, sip.simplewrapper) else value


def _translated(member):
    """A function that takes and gives wrappers; enumerations pass as they are."""
    if not callable(member) or isinstance(member, type):
        return member
    return lambda *arguments: from_pyqt(member(*to_pyqt(arguments)))


class Wrapper:
    """A Qt object as PythonQt shows it."""

    def __init__(self, target):
        vars(self)["_target"] = target

    def __eq__(self, other):
        return self._target is to_pyqt(other)

    def __hash__(self):
        return id(self._target)

    def __getattr__(self, name):
        if self._has_property(name):
            return from_pyqt(self._target.property(name))
        return _translated(getattr(self._target, name))

    def __setattr__(self, name, value):
        if not (self._has_property(name) and self._target.setProperty(name, to_pyqt(value))):
            raise AttributeError(f"{type(self._target).__name__} has no property {name} that takes {value!r}")

    def connect(self, signature, slot):
        """A wrong signature raises here; PythonQt would only return False."""
        name, _, parameters = signature.removesuffix(")").partition("(")
        declared = getattr(self._target, "vtk_signals", ())
        if signature not in declared and self._target.metaObject().indexOfSignal(signature) < 0:
            raise LookupError(f"{type(self._target).__name__} has no signal {signature}")
        count = len(parameters.split(",")) if parameters else 0
        getattr(self._target, name).connect(lambda *arguments: slot(*from_pyqt(arguments[:count])))

    def delete(self):
        sip.delete(self._target)

    def _has_property(self, name):
        return isinstance(self._target, QtCore.QObject) and self._target.metaObject().indexOfProperty(name) >= 0


class WrappedClass:
    """A Qt class: its constructor, static functions and enumerations."""

    def __init__(self, target):
        self._target = target

    def __call__(self, *arguments):
        return Wrapper(self._target(*to_pyqt(arguments)))

    def __getattr__(self, name):
        return _translated(getattr(self._target, name))


def make_qt_module():
    def record(kind, error, trace):
        slot_errors.append(error)
        sys.__excepthook__(kind, error, trace)

    sys.excepthook = record  # Without a hook PyQt aborts.
    module = types.ModuleType("qt")
    for source in (QtCore, QtGui, QtWidgets):
        for name, member in vars(source).items():
            if name.startswith("Q") and isinstance(member, type):
                setattr(module, name, WrappedClass(member))
    return module
