"""The Commissioning section."""

import shutil
from pathlib import Path

import qt
from host import user


def test_a_report_that_fails_its_tolerances_says_so_and_opens(open_panel, atlas, tmp_path, monkeypatch):
    opened, panel = [], open_panel()
    monkeypatch.setattr(qt.QDesktopServices, "openUrl", opened.append)
    for case in ("case1", "case2"):
        shutil.rmtree(atlas / case)
    section = panel.commissioning
    section.box.collapsed = False
    assert user.run(panel, section.run_button).startswith("Choose the folder")

    section.tolerances.text = "dice=0.5 bravery=1"
    user.type_path(section.cases, atlas)
    user.type_path(section.out, tmp_path / "report")
    assert "bravery" in user.run(panel, section.run_button)
    assert not section.report_button.enabled

    section.tolerances.text = "dice=0.5  worst:dice=0.9999"
    user.type_path(section.out, tmp_path / "report")
    message = user.run(panel, section.run_button)
    assert message.lower().startswith("fail") and "Mean Dice: 0.9" in message
    assert panel.activity.status.styleSheet
    user.click(section.report_button)
    assert [Path(url.toLocalFile()) for url in opened] == [tmp_path / "report" / "report.html"] * 2
    assert open_panel().commissioning.tolerances.text == "dice=0.5  worst:dice=0.9999"
