"""A real DICOM series at full resolution, from the click to the RTSTRUCT."""

import os
from pathlib import Path

import numpy as np
import pytest
from host import dicom, user
from scenes import NAMES, PATIENT, centre_ras, contour_centres_ras, mask_of, segment


def test_segment_and_export(panel, tmp_path):
    ct = dicom.load_series(Path(os.environ["PLANNING_CT"]), PATIENT)
    output = segment(panel)
    assert user.run(panel, panel.results.export_button, tmp_path / "out.dcm").startswith("Exported")
    centres = contour_centres_ras(tmp_path / "out.dcm")
    assert centres["Parotid_R"][0] - centres["Parotid_L"][0] > 70
    for name in NAMES.values():
        mask = mask_of(output, name, ct)
        assert 10 < mask.sum() * np.prod(ct.GetSpacing()) / 1000 < 60
        assert centres[name] == pytest.approx(centre_ras(mask, ct), abs=0.3)
