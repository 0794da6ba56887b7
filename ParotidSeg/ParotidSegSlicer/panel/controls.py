"""Small controls and dialogs that the sections share. Text from users and files is always shown as plain text."""

import html
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer

MODEL_FILES = "ParotidSeg models (*.parotidseg)"
WIDEST_COLUMN_PX = 110
"""Room for most names of cases, and for the last column in a narrow panel."""


def section(parent_layout: Any, title: str, *, collapsed: bool = False) -> tuple[Any, Any]:
    """A folding box and its vertical layout."""
    box = ctk.ctkCollapsibleButton()
    box.text = title
    parent_layout.addWidget(box)
    layout = qt.QVBoxLayout(box)
    box.collapsed = collapsed
    return box, layout


def form(parent_layout: Any) -> Any:
    layout = qt.QFormLayout()
    layout.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
    parent_layout.addLayout(layout)
    return layout


def row(*widgets: Any) -> Any:
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def set_row_visible(form_layout: Any, field: Any, visible: bool) -> None:
    field.visible = form_layout.labelForField(field).visible = visible


def button(text: str, tip: str, on_click: Callable[[], None]) -> Any:
    widget = qt.QPushButton(text)
    widget.toolTip = tip
    widget.connect("clicked()", on_click)
    return widget


def combo(items: Sequence[str], tip: str) -> Any:
    widget = qt.QComboBox()
    widget.addItems(list(items))
    widget.toolTip = tip
    return widget


def label(text: str = "") -> Any:
    widget = qt.QLabel()
    widget.textFormat = qt.Qt.PlainText
    widget.wordWrap = True
    widget.minimumWidth = 1  # or a long path would widen the whole panel
    widget.text = text
    return widget


def text_box() -> Any:
    """For text of any length."""
    widget = qt.QPlainTextEdit()
    widget.readOnly = True
    widget.setFixedHeight(70)
    return widget


def node_selector(node_types: Sequence[str], tip: str) -> Any:
    """A selector with no scene yet. It follows a newly loaded node only while adding and removing are off."""
    widget = slicer.qMRMLNodeComboBox()
    widget.nodeTypes = list(node_types)
    widget.showChildNodeTypes = widget.addEnabled = widget.removeEnabled = False
    widget.toolTip = tip
    return widget


def table(headings: Sequence[str], rows_in_view: int) -> Any:
    """A line a row. What does not fit is cut short, and a cell's tooltip has all of it."""
    widget = qt.QTableWidget(0, len(headings))
    widget.setHorizontalHeaderLabels(list(headings))
    widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    widget.verticalHeader().hide()
    widget.wordWrap = False
    widget.horizontalHeader().setSectionResizeMode(len(headings) - 1, qt.QHeaderView.Stretch)
    widget.setFixedHeight(widget.verticalHeader().defaultSectionSize * (rows_in_view + 1))
    return widget


def fill_table(widget: Any, rows: Sequence[Sequence[str]]) -> None:
    widget.setRowCount(0)
    widget.setRowCount(len(rows))
    for index, cells in enumerate(rows):
        for column, text in enumerate(cells):
            item = qt.QTableWidgetItem(text)
            item.setToolTip(f"<qt>{html.escape(text)}</qt>")
            widget.setItem(index, column, item)
    for column in range(widget.columnCount - 1):
        widget.resizeColumnToContents(column)
        widget.setColumnWidth(column, min(widget.columnWidth(column), WIDEST_COLUMN_PX))


def ask(question: str) -> bool:
    return slicer.util.confirmYesNoDisplay(question, "ParotidSeg", textFormat=qt.Qt.PlainText)


def choose_folder(title: str, start: str) -> str:
    return qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title, start)


def choose_file(title: str, start: str, file_types: str) -> str:
    return qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, start, file_types)


def choose_new_file(title: str, name: str, file_types: str) -> str:
    """A path with the extension of `name` that the user agreed to write or replace, or an empty one."""
    chosen = qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), title, name, file_types)
    suffix = Path(name).suffix
    if not chosen or chosen.lower().endswith(suffix):
        return chosen
    chosen += suffix  # The dialog has not asked about this file.
    return chosen if not Path(chosen).exists() or ask(f"{chosen} exists. Replace it?") else ""


class PathField:
    """A line for a folder, or for a file of `file_types`, with a button to browse."""

    def __init__(self, title: str, on_change: Callable[[], None], file_types: str = "") -> None:
        self._title, self._on_change, self._file_types = title, on_change, file_types
        self.edit = qt.QLineEdit()
        self.edit.toolTip = title
        self.edit.connect("editingFinished()", on_change)
        self.browse_button = button("Browse...", title, self._browse)
        self.widget = row(self.edit, self.browse_button)

    @property
    def path(self) -> str:
        text = self.edit.text.strip()
        return text[1:-1] if text[:1] == text[-1:] == '"' else text  # Windows' "Copy as path" adds quotes.

    def _browse(self) -> None:
        if self._file_types:
            chosen = choose_file(self._title, self.path, self._file_types)
        else:
            chosen = choose_folder(self._title, self.path)
        if chosen:
            self.edit.text = chosen
            self._on_change()
