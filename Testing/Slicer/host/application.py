"""The `slicer.app` and `slicer.modules` of the desktop application, around the real scene and module logics."""

import importlib
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import slicer
import vtk
from PyQt5 import QtCore, QtWidgets

from . import dialogs, dicom, scripted, widgets
from .pythonqt import WrappedClass, Wrapper, make_qt_module

SLICE_VIEWS = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
VIEW_PIXELS = 380


class ScriptedModule:
    """A qSlicerScriptedLoadableModule. Its panel is made when it is first asked for."""

    def __init__(self, path):
        self.name, self.path = path.stem, str(path)
        self._python = importlib.import_module(self.name)
        self._panel = None
        getattr(self._python, self.name)(self)

    def createNewWidgetRepresentation(self):
        parent = Wrapper(QtWidgets.QWidget())
        parent.setLayout(Wrapper(QtWidgets.QVBoxLayout()))
        widget = getattr(self._python, f"{self.name}Widget")(parent)
        widget.setup()
        return Representation(widget)

    def widgetRepresentation(self):
        self._panel = self._panel or self.createNewWidgetRepresentation()
        return self._panel


class Representation:
    """A qSlicerScriptedLoadableModuleWidget."""

    def __init__(self, widget):
        self.self = lambda: widget


class MainWindow(QtWidgets.QWidget):
    selected_module = None

    def moduleSelector(self):
        return SimpleNamespace(selectModule=lambda name: setattr(self, "selected_module", name))


class Application:
    applicationName = "Slicer"
    testing = False  # --testing, as on the servers that build extensions

    def __init__(self, home, with_main_window):
        self.qt = QtWidgets.QApplication(["Slicer"])
        self.temporaryPath = str(home / "temporary")
        Path(self.temporaryPath).mkdir(parents=True, exist_ok=True)
        self._settings_file = str(home / "Slicer.ini")
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._remote_io, self._data_io = slicer.vtkMRMLRemoteIOLogic(), slicer.vtkDataIOManagerLogic()
        self._remote_io.GetCacheManager().SetRemoteCacheDirectory(str(home / "cache"))  # Scene files unpack there.
        self._logic.SetMRMLSceneDataIO(slicer.mrmlScene, self._remote_io, self._data_io)
        self._logic.SetSliceLogics(vtk.vtkCollection())
        self._windows, self._layout = [], None
        if with_main_window:
            self._windows.append(Wrapper(MainWindow(objectName="qSlicerMainWindow")))
            self._layout = SimpleNamespace(mrmlSliceLogics=self._logic.GetSliceLogics, three_d_resets=[])
            self._layout.resetThreeDViews = lambda: self._layout.three_d_resets.append(True)

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layout

    def moduleManager(self):
        return SimpleNamespace(module=lambda name: getattr(slicer.modules, name.lower(), None))

    def processEvents(self):
        self.qt.processEvents()

    def testingEnabled(self):
        return self.testing

    def topLevelWidgets(self):
        return self._windows

    def userSettings(self):
        return Wrapper(QtCore.QSettings(self._settings_file, QtCore.QSettings.IniFormat))


def start(home, with_main_window=True):
    """Fill in `qt`, `ctk` and `slicer`. Settings and temporary files go under `home`."""
    sys.modules["qt"] = qt = make_qt_module()
    qt.QFileDialog = dialogs.QFileDialog
    qt.QTimer.singleShot = _single_shot
    sys.modules["ctk"] = SimpleNamespace(
        ctkCollapsibleButton=WrappedClass(widgets.ctkCollapsibleButton),
        ctkMessageBox=WrappedClass(dialogs.ctkMessageBox),
    )
    sys.modules["slicer.ScriptedLoadableModule"] = scripted
    slicer.qMRMLNodeComboBox = WrappedClass(widgets.qMRMLNodeComboBox)
    slicer.qSlicerScriptedLoadableModuleWidget = Representation
    slicer.dicomDatabase, slicer.selfTests = dicom.Database(), {}
    slicer.mrmlScene = slicer.vtkMRMLScene()
    slicer.app = Application(home, with_main_window)
    sys.executable = _launcher(home)
    editor = Representation(SimpleNamespace(editor=widgets.qMRMLSegmentEditorWidget()))
    slicer.modules = SimpleNamespace(segmenteditor=SimpleNamespace(widgetRepresentation=lambda: editor))

    _add_logic("Colors", slicer.app.applicationLogic().GetColorLogic())
    slicer.app.applicationLogic().GetColorLogic().AddDefaultColorNodes()
    _add_logic("Volumes", slicer.vtkSlicerVolumesLogic())
    _add_logic("Transforms", slicer.vtkSlicerTransformLogic())
    _add_logic("SubjectHierarchy", slicer.vtkSlicerSubjectHierarchyModuleLogic())
    _add_logic("Segmentations", slicer.vtkSlicerSegmentationsModuleLogic())
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAddedEvent, _add_to_hierarchy)
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAboutToBeRemovedEvent, _remove_from_hierarchy)
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(slicer.mrmlScene)
    for name, orientation in SLICE_VIEWS.items() if with_main_window else ():
        view = _connected(slicer.vtkMRMLSliceLogic())
        node = view.AddSliceNode(name)
        node.SetDefaultOrientation(orientation)
        node.SetOrientation(orientation)
        view.ResizeSliceNode(VIEW_PIXELS, VIEW_PIXELS)
        slicer.app.applicationLogic().GetSliceLogics().AddItem(view)


def load_modules(folder):
    """As Slicer does: every Python file directly in the folder is a module, with a class of the file's name."""
    sys.path.append(str(folder))
    for path in sorted(folder.glob("*.py")):
        setattr(slicer.modules, path.stem.lower(), ScriptedModule(path))


def _single_shot(delay_ms, slot):
    """Slicer's replacement for Qt's function. Its timer lives as long as the application."""
    timer = QtCore.QTimer(slicer.app.qt, singleShot=True, timeout=slot)
    timer.start(delay_ms)


def _launcher(home):
    """PythonSlicer: Python is its child, which outlives it, and whose crash it turns into a plain failure."""
    path = home / "PythonSlicer"
    path.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\ncode=$?\nexit $((code > 130 ? 1 : code))\n')
    path.chmod(0o755)
    return str(path)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _add_to_hierarchy(scene, _event, node):
    """In the application, the subject hierarchy's Qt plugins do this."""
    if node.IsA("vtkMRMLDisplayableNode") and not scene.IsImporting():
        hierarchy = scene.GetSubjectHierarchyNode()
        hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_from_hierarchy(scene, _event, node):
    hierarchy = scene.GetFirstNodeByClass("vtkMRMLSubjectHierarchyNode")
    if hierarchy and (item := hierarchy.GetItemByDataNode(node)):
        hierarchy.RemoveItem(item, False, False)


def _connected(logic):
    logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
    logic.SetMRMLScene(slicer.mrmlScene)
    return logic


def _add_logic(name, logic):
    slicer.app.applicationLogic().SetModuleLogic(name, _connected(logic))
    setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda: logic))
