"""The self-test that users run in Slicer. It leaves the scene's own nodes alone."""

import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from ParotidSegLib.sides import Side

from .logic import ParotidSegLogic


class ParotidSegTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_sample()

    def test_sample(self) -> None:
        """Both glands of the sample have a plausible size and lie on their own sides."""
        logic = ParotidSegLogic()
        if slicer.app.testingEnabled():  # The servers that build extensions start with no packages, and nobody to ask.
            logic.install_packages()
        nodes = [volume := logic.load_sample()]
        try:
            nodes.append(output := logic.segment(volume))
            right_mm = {}
            for side in Side:
                mask = slicer.util.arrayFromSegmentBinaryLabelmap(output, side.structure_name, volume)
                volume_ml = np.count_nonzero(mask) * np.prod(volume.GetSpacing()) / 1000
                self.assertTrue(10 < volume_ml < 60, f"the {side.word} gland measures {volume_ml:.1f} ml")
                right_mm[side] = output.GetSegmentCenterRAS(side.structure_name)[0]
            self.assertGreater(right_mm[Side.RIGHT] - right_mm[Side.LEFT], 60)
        finally:
            for node in nodes:
                slicer.mrmlScene.RemoveNode(node)
        self.delayDisplay("ParotidSeg passed its self-test")
