"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

from ParotidSegLib.evaluation.measures import titles
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.doses import dose_image
from Testing.synthetic.heads import head, write_atlas
from Testing.synthetic.volumes import label_map

ROOT = Path(__file__).resolve().parents[1]


def test_the_examples_of_the_commands_page_run(small_atlas, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_atlas, "atlas")
    Path("scans").mkdir()
    shutil.copyfile(write_atlas(Path("others"), [8]) / "case8" / "img.nrrd", "scans/first.nrrd")
    page = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("commands", "measuring"))
    lines = re.findall("^parotidseg (.*)", page, re.MULTILINE)
    assert [command(*shlex.split(line))[0] for line in lines] == [0] * 5
    names = {}
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert [outcome.status for outcome in names["outcomes"]] == ["done"]
    assert names["scores"].mean("nlm") > 0.8


def test_the_examples_of_the_commissioning_page_run(small_atlas, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_atlas, "atlas")
    image, masks = head(8)
    write_case("pddca", image, masks, Path("cases"), "p1")
    write(dose_image(image), Path("cases/p1/dose.nrrd"))
    write(label_map(head(9)[1]), Path("vendor/p1.nii.gz"))
    page = (ROOT / "docs/commissioning.md").read_text("utf-8").replace("\\\n", "")
    lines = re.findall("^parotidseg (.*)", page, re.MULTILINE)
    outcomes = [command(*shlex.split(line)) for line in lines]
    assert [code for code, _, _ in outcomes] == [0] * 5
    assert ["Pass: " in text for _, text, _ in outcomes] == ["--tolerance" in line for line in lines]
    assert [name for name in titles() if f"`{name}`" not in page] == []


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
