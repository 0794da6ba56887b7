"""A control for each training setting, built from the definitions that the command uses."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import qt

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.settings import NO_FEATURE, OPTIONS, Option, Settings

from . import controls
from .choices import changed

FIRST_SECTION = ("method", "feature")


class SeveralChoices:
    """A button whose menu has a tick for each choice."""

    def __init__(self, choices: tuple[str, ...], on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.widget = qt.QPushButton()
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self._menu = qt.QMenu(self.widget)
        self.widget.setMenu(self._menu)
        self.actions = {choice: self._menu.addAction(choice) for choice in choices if choice != NO_FEATURE}
        for action in self.actions.values():
            action.checkable = True
            action.connect("triggered()", self._changed)

    def get(self) -> tuple[str, ...]:
        return tuple(choice for choice, action in self.actions.items() if action.checked)

    def set(self, chosen: tuple[str, ...]) -> None:
        for choice, action in self.actions.items():
            action.checked = choice in chosen
        self.widget.text = ", ".join(self.get()) or NO_FEATURE

    def _changed(self) -> None:
        self.set(self.get())
        self._on_change()


class OneValue:
    """A check box, a list or a number."""

    def __init__(self, option: Option, on_change: Callable[[], None]) -> None:
        if isinstance(option.default, bool):
            self.widget, self._property, signal = qt.QCheckBox(), "checked", "toggled(bool)"
        elif option.choices:
            self.widget = controls.combo(option.choices, option.help)
            self._property, signal = "currentText", "currentIndexChanged(int)"
        elif isinstance(option.default, int):
            self.widget, self._property, signal = qt.QSpinBox(), "value", "valueChanged(int)"
        else:
            self.widget, self._property, signal = qt.QDoubleSpinBox(), "value", "valueChanged(double)"
            self.widget.decimals = 3
            self.widget.singleStep = 0.1
        if option.bounds:
            self.widget.setRange(*map(type(option.default), option.bounds))
        self.set(option.default)
        self.widget.connect(signal, lambda _: on_change())

    def get(self) -> Any:
        return getattr(self.widget, self._property)

    def set(self, value: Any) -> None:
        setattr(self.widget, self._property, value)


class OptionFields:
    def __init__(self, first_form: Any, advanced_form: Any, on_change: Callable[[], None]) -> None:
        self.fields: dict[str, SeveralChoices | OneValue] = {}
        for option in OPTIONS:
            several = isinstance(option.default, tuple)
            field = SeveralChoices(option.choices, on_change) if several else OneValue(option, on_change)
            field.set(option.default)
            field.widget.toolTip = f"{option.help}\nUsed when training on an atlas, by: {', '.join(option.methods)}."
            (first_form if option.name in FIRST_SECTION else advanced_form).addRow(f"{option.label}:", field.widget)
            self.fields[option.name] = field

    def changes(self) -> dict[str, Any]:
        defaults = {option.name: option.default for option in OPTIONS}
        return changed({name: field.get() for name, field in self.fields.items()}, defaults)

    def settings(self) -> Settings:
        return Settings(**self.changes())

    def restore(self, values: dict[str, Any]) -> None:
        """Show saved values. One that this version does not accept becomes the default."""
        for option in OPTIONS:
            value, saved = option.default, values.get(option.name)
            with suppress(ParotidSegError):
                option.check(saved := tuple(saved) if isinstance(saved, list | tuple) else saved)
                value = saved
            self.fields[option.name].set(value)

    def reset_advanced(self) -> None:
        self.restore({name: self.fields[name].get() for name in FIRST_SECTION})

    def enable(self, training: bool) -> None:
        method = self.fields["method"].get()
        for option in OPTIONS:
            self.fields[option.name].widget.enabled = training and method in option.methods
