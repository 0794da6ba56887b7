"""The CTK and MRML widgets that the module uses, with the properties and signals of the real ones."""

import slicer
from PyQt5 import QtCore, QtGui, QtWidgets


def plain_property(kind, name, default):
    return QtCore.pyqtProperty(
        kind, lambda self: vars(self).get(f"_{name}", default), lambda self, value: setattr(self, f"_{name}", value)
    )


class ctkCollapsibleButton(QtWidgets.QWidget):
    """A title bar. Folding it cuts the widget down to the bar."""

    BAR_HEIGHT = 24
    text = plain_property(str, "text", "")

    def __init__(self):
        super().__init__()
        self._collapsed = False
        self.setContentsMargins(0, self.BAR_HEIGHT, 0, 0)

    @QtCore.pyqtProperty(bool)
    def collapsed(self):
        return self._collapsed

    @collapsed.setter
    def collapsed(self, collapsed):
        self._collapsed = collapsed
        self.setMaximumHeight(self.BAR_HEIGHT if collapsed else QtWidgets.QWIDGETSIZE_MAX)

    def paintEvent(self, _event):
        painter, bar = QtGui.QPainter(self), QtCore.QRect(0, 0, self.width(), self.BAR_HEIGHT)
        painter.fillRect(bar, self.palette().midlight())
        painter.drawText(bar, QtCore.Qt.AlignVCenter, f"  {'▸' if self._collapsed else '▾'} {self.text}")


class qMRMLNodeComboBox(QtWidgets.QWidget):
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
        self._scene = self._current = None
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
        offered = self._offered()
        previous, self._current = self._current, node if node in offered else None
        self._list.clear()
        self._list.addItem(self._current.GetName() if self._current else self.noneDisplay * self.noneEnabled)
        if self._current is not previous:
            self.currentNodeChanged.emit(self._current)

    def setMRMLScene(self, scene):
        self._scene = scene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent):
            observer = scene.AddObserver(event, self._follow_scene)
            self.destroyed.connect(lambda _, observer=observer: scene.RemoveObserver(observer))
        self.setEnabled(True)
        self._follow_scene()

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

        return [node for node in self._scene.GetNodes() if listed(node) and not node.GetHideFromEditors()]

    def _follow_scene(self, *_event):
        """Like a QComboBox, it falls on its first entry, and only a list with no other entries starts at a node."""
        offered = self._offered()
        if self._current in offered:
            return
        takes_first = offered and (self._current or not (self.noneEnabled or self.addEnabled or self.removeEnabled))
        self.setCurrentNode(offered[0] if takes_first else None)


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
