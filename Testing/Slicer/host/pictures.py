"""Pictures of the panel, and of the slice and 3D views as Slicer's own pipeline draws them."""

import numpy as np
import slicer
import vtk
from PIL import Image
from PyQt5 import QtGui
from vtk.util import numpy_support

from .application import VIEW_PIXELS
from .pythonqt import to_pyqt


def panel_picture(panel, width=470, height=2 * VIEW_PIXELS):
    widget = to_pyqt(panel.parent)
    widget.show()
    for _ in range(3):  # Layouts settle one level at a time.
        widget.setFixedSize(width, max(height, widget.layout().totalHeightForWidth(width)))
        slicer.app.processEvents()
    image = widget.grab().toImage().convertToFormat(QtGui.QImage.Format_RGBA8888)
    pixels = image.constBits().asstring(image.sizeInBytes())
    return Image.frombytes("RGBA", (image.width(), image.height()), pixels).convert("RGB")


def slice_picture(name):
    view = slicer.app.applicationLogic().GetSliceLogicByLayoutName(name)
    mapper, actor, renderer = vtk.vtkImageMapper(), vtk.vtkActor2D(), vtk.vtkRenderer()
    mapper.SetInputConnection(view.GetImageDataConnection())
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor.SetMapper(mapper)
    actor.GetProperty().SetDisplayLocationToBackground()
    renderer.AddViewProp(actor)
    return _draw(renderer, view.GetSliceNode(), slicer.vtkMRMLSegmentationsDisplayableManager2D())


def three_d_picture():
    renderer = vtk.vtkRenderer()
    renderer.GradientBackgroundOn()
    renderer.SetBackground(0.76, 0.76, 0.91)
    renderer.SetBackground2(0.45, 0.47, 0.75)
    renderer.GetActiveCamera().SetPosition(0, 500, 0)  # from the front
    renderer.GetActiveCamera().SetViewUp(0, 0, 1)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLViewNode")
    return _draw(renderer, node, slicer.vtkMRMLSegmentationsDisplayableManager3D())


def _draw(renderer, view_node, manager):
    window, interactor = vtk.vtkRenderWindow(), vtk.vtkRenderWindowInteractor()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(VIEW_PIXELS, VIEW_PIXELS)
    window.AddRenderer(renderer)
    interactor.SetRenderWindow(window)
    group = slicer.vtkMRMLDisplayableManagerGroup()
    group.SetRenderer(renderer)
    manager.SetMRMLApplicationLogic(slicer.app.applicationLogic())
    group.AddDisplayableManager(manager)
    group.SetMRMLDisplayableNode(view_node)
    renderer.ResetCamera()
    window.Render()
    grabber = vtk.vtkWindowToImageFilter()
    grabber.SetInput(window)
    grabber.ReadFrontBufferOff()
    grabber.Update()
    pixels = numpy_support.vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars())
    group.SetMRMLDisplayableNode(None)
    return Image.fromarray(np.flipud(pixels.reshape(VIEW_PIXELS, VIEW_PIXELS, 3)).copy())
