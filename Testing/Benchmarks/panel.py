"""Time the module's loading, the click on Segment, and the window's longest pause, on slicer-core.

python Testing/Benchmarks/panel.py SCAN [--runs N] [--tilt DEGREES]
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[0] = str(ROOT / "Testing" / "Slicer")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np  # noqa: E402
import slicer  # noqa: E402
from host import application, dicom, user  # noqa: E402
from PyQt5 import QtCore  # noqa: E402


def timed(action):
    start = time.perf_counter()
    result = action()
    return result, time.perf_counter() - start


def load(scan, tilt_degrees):
    if scan.is_dir():
        volume = dicom.load_series(scan, "CT")
    else:
        volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(scan), "CT")
    if tilt_degrees:
        shear = np.eye(4)
        shear[1, 2] = np.tan(np.radians(tilt_degrees))
        volume.ApplyTransformMatrix(slicer.util.vtkMatrixFromArray(shear))


def main(home):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="an image file, or a folder with one DICOM series")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--tilt", type=float, default=0, help="shear the scan, as a gantry tilt does")
    options = parser.parse_args()

    application.start(home)
    _, loading_s = timed(lambda: application.load_modules(ROOT / "ParotidSeg"))
    panel, opening_s = timed(lambda: slicer.util.getModuleWidget("ParotidSeg"))
    print(f"loading the module: {loading_s:.3f} s\nopening the panel: {opening_s:.3f} s")
    panel.parent.show()
    panel.enter()
    load(options.scan, options.tilt)

    ticks, timer = [], QtCore.QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(2)
    for _ in range(options.runs):
        time.sleep(3)  # as a user looks at the scan, while the next worker starts
        ticks[:] = [time.perf_counter()]
        user.click(panel.segment_button)
        user.wait_until(lambda: not panel.activity.busy)
        slicer.app.processEvents()
        ticks.append(shown_at := time.perf_counter())
        if not (message := user.finish(panel)).startswith("Done"):
            sys.exit(message)
        print(f"click to segments: {shown_at - ticks[0]:.2f} s, longest pause: {np.diff(ticks).max():.3f} s")
    panel.exit()
    _, console_s = timed(lambda: panel.logic.segment(panel.inputs.ct.currentNode()))
    print(f"from the console, with no worker waiting: {console_s:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
    sys.stdout.flush()
    os._exit(0)  # VTK and Qt disagree on the order in which to be torn down.
