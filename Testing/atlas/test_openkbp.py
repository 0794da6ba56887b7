"""Downloads, from a loopback server that holds two patients as they were published."""

import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import SimpleITK as sitk

from Testing.synthetic.volumes import geometry, voxels

CT = "provided-data/train-pats/pt_1/ct.csv"
RIGHT = "provided-data/train-pats/pt_1/RightParotid.csv"


@pytest.fixture
def mirror(data, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = shutil.copytree(data / "openkbp-raw", tmp_path / "mirror", copy_function=shutil.copyfile)

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def log_message(self, *_):
            server.asked.append(self.path[1:])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.folder, server.url = [], folder, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_resumes_and_equals_the_reference_atlas(mirror, data, tmp_path, command):
    words = "download-atlas", tmp_path / "atlas", "--cases", 1, "--url", mirror.url
    (mirror.folder / RIGHT).write_text(",data\n5,\n")
    code, _, error = command(*words)
    assert (code, "wrong checksum" in error) == (1, True)
    assert not (tmp_path / "atlas" / "pt_001").exists()

    shutil.copyfile(data / "openkbp-raw" / RIGHT, mirror.folder / RIGHT)
    assert command(*words)[0] == command(*words)[0] == 0
    assert mirror.asked.count(CT) == 1
    assert [path.name for path in (tmp_path / "atlas").iterdir()] == ["pt_001"]
    for file in ("img.nrrd", "structures/Parotid_L.nrrd", "structures/Parotid_R.nrrd"):
        ours, theirs = (sitk.ReadImage(root / "atlas" / "pt_001" / file) for root in (tmp_path, data / "openkbp"))
        np.testing.assert_array_equal(voxels(ours), voxels(theirs))
        assert geometry(ours) == pytest.approx(geometry(theirs))


def test_a_missing_file_is_named_and_finished_cases_stay(mirror, tmp_path, command):
    code, _, error = command("download-atlas", tmp_path / "atlas", "--cases", 2, "--url", mirror.url)
    assert (code, "pt_2/ct.csv" in error) == (1, True)
    assert (tmp_path / "atlas" / "pt_001" / "img.nrrd").exists()
