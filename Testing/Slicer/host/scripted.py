"""slicer.ScriptedLoadableModule, which `slicer-core` does not ship, less its developer tools."""

import importlib
import unittest

import slicer


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent
        name = type(self).__name__
        slicer.selfTests[name] = lambda: getattr(importlib.import_module(name), f"{name}Test")().runTest()


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent = parent
        self.layout = parent.layout()

    def setup(self):
        """The real one adds the developer's Reload section."""


class ScriptedLoadableModuleLogic:
    def getParameterNode(self):
        name = type(self).__name__.removesuffix("Logic")
        if not (node := slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLScriptedModuleNode")):
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(name)
            slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)
