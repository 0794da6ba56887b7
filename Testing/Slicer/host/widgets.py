"""The CTK and MRML widgets that the module uses, with the properties and signals of the real ones."""

import slicer
import vtk
from PyQt5 import QtCore, QtGui, QtWidgets


def plain_property(kind, name, default):
    return QtCore.pyqtProperty(
        kind, lambda self: vars(self).get(f"_{name}", default), lambda self, value: setattr(self, f"_{name}", value)
    )


class ctkCollapsibleButton(QtWidgets.QWidget):
    """A title bar that hides its children while it is folded.

    It notes on each child whether other code last showed or hid it. Qt hides a widget to move it, so one that comes
    from another such box arrives noted as hidden.
    """

    BAR_HEIGHT = 24
    text = plain_property(str, "text", "")
    _collapsed = _arranging = False

    def __init__(self):
        super().__init__()
        self.setContentsMargins(0, self.BAR_HEIGHT, 0, 0)

    @QtCore.pyqtProperty(bool)
    def collapsed(self):
        return self._collapsed

    @collapsed.setter
    def collapsed(self, collapsed):
        self._collapsed = collapsed
        self.setMaximumHeight(self.BAR_HEIGHT if collapsed else QtWidgets.QWIDGETSIZE_MAX)
        for child in self.children():
            self._arrange(child)

    def childEvent(self, event):
        if event.added() and event.child().isWidgetType():
            event.child().installEventFilter(self)
            self._arrange(event.child())

    def eventFilter(self, child, event):
        if not self._arranging and event.type() in (QtCore.QEvent.ShowToParent, QtCore.QEvent.HideToParent):
            child.setProperty("unwanted", event.type() == QtCore.QEvent.HideToParent)
            self._arrange(child)
        return False

    def _arrange(self, child):
        if child.isWidgetType() and child.parent() is self:
            self._arranging = True
            child.setVisible(not (self._collapsed or child.property("unwanted")))
            self._arranging = False

    def paintEvent(self, _event):
        painter, bar = QtGui.QPainter(self), QtCore.QRect(0, 0, self.width(), self.BAR_HEIGHT)
        painter.fillRect(bar, self.palette().midlight())
        painter.drawText(bar, QtCore.Qt.AlignVCenter, f"  {'▸' if self._collapsed else '▾'} {self.text}")


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """It passes on a QComboBox's signals, so `currentNodeChanged` also means that the node's row or name changed."""

    vtk_signals = ("currentNodeChanged(vtkMRMLNode*)",)
    currentNodeChanged = QtCore.pyqtSignal(object)
    nodeTypes = plain_property("QStringList", "nodeTypes", [])
    showChildNodeTypes = plain_property(bool, "showChildNodeTypes", True)
    addEnabled = plain_property(bool, "addEnabled", True)
    removeEnabled = plain_property(bool, "removeEnabled", True)
    renameEnabled = plain_property(bool, "renameEnabled", False)
    noneEnabled = plain_property(bool, "noneEnabled", False)
    noneDisplay = plain_property(str, "noneDisplay", "None")
    baseName = plain_property(str, "baseName", "")

    def __init__(self):
        super().__init__()
        self._scene = self._current = self._leaving = self._watch = None
        self._list = QtWidgets.QComboBox()
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._list)
        self.setEnabled(False)

    @QtCore.pyqtProperty(str)
    def currentNodeID(self):
        return self._current.GetID() if self._current else ""

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        previous, self._current = self._current, node if node in self._offered() else None
        self._list.clear()
        self._list.addItem(self._current.GetName() if self._current else self.noneDisplay * self.noneEnabled)
        if self._current is not previous:
            self._watch_name(previous, self._current)
            self.currentNodeChanged.emit(self._current)

    def setMRMLScene(self, scene):
        @vtk.calldata_type(vtk.VTK_OBJECT)
        def remove(_scene, _event, node):
            self._remove_row(node)

        def disconnect():
            self._watch_name(self._current, None)
            for observer in observers:
                scene.RemoveObserver(observer)

        self._scene = scene
        observers = [
            scene.AddObserver(scene.NodeAddedEvent, self._take_first, 10),
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, remove, -10),
        ]
        self.destroyed.connect(lambda _: disconnect())
        self.setEnabled(True)
        self._take_first()

    def addNode(self, node_type):
        """The list's "Create new" entry."""
        assert self.addEnabled and node_type in self.nodeTypes
        self.setCurrentNode(self._scene.AddNewNodeByClass(node_type, self._scene.GenerateUniqueName(self.baseName)))
        return self._current

    def _offered(self):
        def listed(node):
            return any(
                node.IsA(kind) if self.showChildNodeTypes else node.GetClassName() == kind for kind in self.nodeTypes
            )

        nodes = (node for node in self._scene.GetNodes() if node is not self._leaving)
        return [node for node in nodes if listed(node) and not node.GetHideFromEditors()]

    def _take_first(self, *_event):
        """Only a list with no other entries starts at a node."""
        if not (self._current or self.noneEnabled or self.addEnabled or self.removeEnabled):
            self.setCurrentNode(next(iter(self._offered()), None))

    def _remove_row(self, node):
        """The node is still in the scene. If it was chosen, its neighbour is, and not the entry for none."""
        offered = self._offered()
        if node not in offered or not self._current:
            return
        self._leaving, row = node, offered.index(node)
        if node is self._current:
            self.setCurrentNode(next(iter(offered[row + 1 :] + offered[:row][::-1]), None))
        elif row < offered.index(self._current):
            self.currentNodeChanged.emit(self._current)
        self._leaving = None

    def _watch_name(self, previous, node):
        def modified(*_event):
            if node.GetName() != self._list.currentText():
                self._list.setItemText(0, node.GetName())
                self.currentNodeChanged.emit(node)

        if previous:
            previous.RemoveObserver(self._watch)
        self._watch = node and node.AddObserver("ModifiedEvent", modified)


class qMRMLSegmentEditorWidget:
    """Keeps its choices in the real parameter node."""

    @property
    def node(self):
        return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSegmentEditorNode") or slicer.mrmlScene.AddNode(
            slicer.vtkMRMLSegmentEditorNode()
        )

    def setSegmentationNode(self, node):
        self.node.SetAndObserveSegmentationNode(node)

    def setSourceVolumeNode(self, node):
        self.node.SetAndObserveSourceVolumeNode(node)


def choose_terminology(segment, name, colour):
    """What the terminology dialog does on OK, which a double click on a segment opens."""
    if segment.GetNameAutoGenerated():
        segment.SetName(name)
    if segment.GetColorAutoGenerated():
        segment.SetColor(*colour)
