"""The figures of docs/speed.md. Each is a whole process, from its start."""

import compileall
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import SimpleITK as sitk

from ParotidSegLib import read_scan
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.settings import FEATURES
from ParotidSegLib.volume import Grid, Volume, translation
from Testing.synthetic.archive import write_export
from Testing.synthetic.atlas import FORMS, write_case
from Testing.synthetic.dicom import write_series
from Testing.synthetic.heads import gland_dice, head, masks_of, volume_of
from Testing.synthetic.volumes import on_grid, whole_masks

from .common import PAROTIDSEG, ROOT, bench, machine, median_cost, megabytes, parotidseg, publish, run, table

FIRST_RELEASE = "b136b6c"
READ_SERIES = "import sys, SimpleITK as s; s.ReadImage(s.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1]))"


def trained(setup, atlas, *settings):
    """A model from a cold cache, and its cost."""
    setup.empty_cache()
    model = setup.fresh()
    return model, parotidseg("train", atlas, "-o", model, *settings)


def per_scan(setup, folder, model):
    cost = parotidseg("batch", folder, "-o", setup.fresh(), "--model", model)
    return f"{cost.seconds / len(list(folder.iterdir())):.3f} s"


def everyday(setup):
    planning = setup.data / "planning-ct"
    rows = [
        ["`parotidseg --help`", f"{median_cost(lambda: parotidseg('--help')).seconds:.2f} s"],
        ["`parotidseg demo`", median_cost(lambda: parotidseg("demo", "-o", setup.fresh()))],
        [
            "Only reading the planning CT with SimpleITK",
            median_cost(lambda: run(sys.executable, "-c", READ_SERIES, planning), 9),
        ],
    ]
    for name, suffix, *more in (
        ("RTSTRUCT", ".dcm"),
        ("DICOM SEG", ".dcm", "--dicom-seg"),
        ("`.seg.nrrd`", ".seg.nrrd"),
        ("NIfTI", ".nii.gz"),
    ):
        cost = median_cost(lambda s=suffix, m=more: parotidseg("segment", planning, "-o", setup.fresh(s), *m), 9)
        rows.append([f"The planning CT to {name}", cost])
    for count in (17, 152):
        model, cost = trained(setup, setup.atlas(count))
        rows.append([f"Training on {count} cases", cost])
        rows.append(
            ["A batch of the validation scans with that model, a scan", per_scan(setup, setup.validation, model)]
        )
    setup.empty_cache()
    rows += [
        [f"`check-atlas` on 152 cases, {when}", parotidseg("check-atlas", setup.atlas(152))]
        for when in ("first", "again")
    ]
    rows.append(
        [
            "`evaluate` on the validation scans, with its report",
            parotidseg("evaluate", setup.validation, "-o", setup.fresh()),
        ]
    )
    setup.empty_cache()
    cost = parotidseg("cross-validate", setup.atlas(17), "-o", setup.fresh(), "--method", "nlm")
    rows.append(["Leave-one-out over Atlas-17, `nlm`, with its report", cost])
    publish("speed.md", "everyday", f"{table(['Work', 'Cost'], rows)}\n\n{machine()}.")


def thin_series(setup):
    """Each is run in turn with the other, so that both meet the machine in the same state."""
    corners = (scan := read_scan(setup.data / "planning-ct").volume).grid.corners()
    grid = Grid.spanning(corners.min(0), corners.max(0), (1, 1, np.ptp(corners[:, 2]) / 199))
    write_series(Volume(scan.resampled(grid).astype(np.int16), grid).to_image(), thin := setup.fresh())
    pairs = [
        (parotidseg("segment", thin, "-o", setup.fresh(".dcm")), run(sys.executable, "-c", READ_SERIES, thin))
        for _ in range(15)
    ]
    return [median_cost(iter(costs).__next__, len(costs)) for costs in zip(*pairs, strict=True)]


def retraining(setup, checkout):
    setup.empty_cache()
    growing = shutil.copytree(setup.atlas(17), setup.fresh(), symlinks=True)
    run(*PAROTIDSEG, "train", growing, "-o", setup.fresh(), cwd=checkout)
    shutil.copytree(next(setup.atlas(1, 17).iterdir()), growing / "added")
    return run(*PAROTIDSEG, "train", growing, "-o", setup.fresh(), cwd=checkout)


def leaving_one_out(setup, checkout):
    setup.empty_cache()
    return run(*PAROTIDSEG, "cross-validate", setup.atlas(17), "-o", setup.fresh(), cwd=checkout)


def goals(setup):
    """Version 0.1.0 is taken from the checkout's history."""
    subprocess.run(["git", "archive", "-o", packed := setup.fresh(".tar"), FIRST_RELEASE], cwd=ROOT, check=True)
    shutil.unpack_archive(packed, first := setup.fresh())
    compileall.compile_dir(first / "ParotidSegLib", quiet=1)
    retrained = [median_cost(lambda c=checkout: retraining(setup, c), 3) for checkout in (ROOT, first)]
    left_out = [leaving_one_out(setup, checkout) for checkout in (ROOT, first)]
    found = (
        ("The planning CT at 200 slices to RTSTRUCT", "Only reading it with SimpleITK", *thin_series(setup), 2),
        ("Training again after one case is added to Atlas-17", "Version 0.1.0", *retrained, 0.5),
        ("Leave-one-out over Atlas-17, with its report", "Version 0.1.0", *left_out, 0.5),
    )
    rows = [
        [work, ours, f"{name}: {theirs}", f"{ours.seconds / theirs.seconds:.2f}", goal]
        for work, name, ours, theirs, goal in found
    ]
    publish("speed.md", "goals", table(["Work", "Cost", "Beside", "Ratio", "Goal"], rows))


def sizes(setup):
    """The atlas's cases fill the large folder, though the model knows them: only the time is kept."""
    heads, columns = [head(seed)[0] for seed in range(7)], []
    every = [*sorted(setup.validation.iterdir()), *setup.atlas(152).iterdir()]
    for cases, patients in ((every[:3], 1), (every, 40)):
        folder, doses, results = setup.folder_of(cases), ("--doses", setup.data / "openkbp" / "dose"), setup.fresh()
        (export := setup.fresh()).mkdir()
        write_export(export, patients, 5, lambda patient, week: heads[(patient + week) % len(heads)])
        columns.append(
            {
                "`batch`": parotidseg("batch", folder, "-o", results),
                "The same again, with nothing left to do": parotidseg("batch", folder, "-o", results),
                "`measure`, with doses": parotidseg("measure", folder, "-o", setup.fresh(), *doses),
                "`evaluate --contours` of that batch, with doses and the report": parotidseg(
                    "evaluate", folder, "-o", setup.fresh(), "--contours", results, *doses
                ),
                "`batch` of a simulated DICOM export, with 5 or 200 series": parotidseg(
                    "batch", export, "-o", setup.fresh()
                ),
            }
        )
    rows = [[work, *(column[work] for column in columns)] for work in columns[0]]
    publish("speed.md", "sizes", table(["Work", "3 cases", f"{len(every)} cases"], rows))


def panel(setup):
    lines = []
    for title, more in (("The planning CT", []), ("The same under a 10 degree tilt transform", ["--tilt", "10"])):
        command = [sys.executable, ROOT / "Testing" / "Benchmarks" / "panel.py", setup.data / "planning-ct", *more]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        lines += [f"{title}:", *(f"  {line}" for line in output.splitlines())]
    publish("speed.md", "panel", "\n".join(["```", *lines, "```"]))


def resampled(setup, folder, count):
    """The first cases of a folder at the papers' resolution."""
    out = setup.fresh()
    for case in find_cases(folder)[:count]:
        content = read_case(case)
        corners = Grid.of_image(content.scan.image).corners()
        grid = Grid.spanning(corners.min(0), corners.max(0), (1, 1, 2.5))
        reference = Volume(np.zeros(grid.shape, np.uint8), grid).to_image()
        masks = {side: on_grid(mask, reference) for side, mask in whole_masks(content).items()}
        write_case("plastimatch", on_grid(content.scan.image, reference, sitk.sitkLinear, -1000), masks, out, case.name)
    return out


def methods(setup):
    choices = [["--method", "nlm", "--feature", name] for name in FEATURES]
    choices += [["--method", "nlm", "--search", name] for name in ("full", "bounded")]
    choices += [["--method", "nlm", "--alignment", "rigid-mi"]]
    choices += [["--method", "forest", "--scenario", name] for name in ("I", "II", "III", "IV", "extended")]
    rows = []
    for words in choices:
        model, cost = trained(setup, setup.atlas(17), *words)
        rows.append([f"`{' '.join(words[1:])}`", cost, per_scan(setup, setup.validation, model)])
    publish("speed.md", "methods", table(["Method", "Training", "A scan in a batch"], rows))

    atlas, scan, rows = resampled(setup, setup.atlas(17), 17), next(resampled(setup, setup.validation, 1).iterdir()), []
    choices = [
        ["fusion"],
        *(["nlm", "--feature", name] for name in ("entropy", "median", "mpb", "lbp-top", "haar", "gabor")),
    ]
    for words in (*choices, ["forest", "--scenario", "IV", "--alignment", "rigid-mi"]):
        model, cost = trained(setup, atlas, "--method", *words)
        rows.append(
            [f"`{' '.join(words)}`", cost, parotidseg("segment", scan, "-o", setup.fresh(".nrrd"), "--model", model)]
        )
    publish("speed.md", "fine", table(["Method", "Training", "One scan"], rows))


def forms(setup):
    cases, costs = [read_case(case) for case in find_cases(setup.atlas(17))], {}
    for form in FORMS:
        folder = setup.fresh()
        for number, case in enumerate(cases):
            write_case(form, case.scan.image, whole_masks(case), folder, f"case{number}")
        costs[form] = f"{parotidseg('check-atlas', folder).seconds:.1f} s"
    publish("speed.md", "forms", table(["Form", "`check-atlas`"], costs.items()))


def whole_body(setup):
    """The planning CT at 1 mm slices, on top of ever more slices of its own chest."""
    ct, rows, first = volume_of(read_scan(setup.data / "planning-ct").image).upright(), [], None
    top = np.pad(ct.array, ((0, 0), (0, 1), (0, 1)), mode="edge").repeat(3, axis=0)
    for slices in (270, 900, 1800):
        array = np.concatenate([top[np.arange(slices - len(top)) % 30], top])
        matrix = ct.grid.index_to_world @ np.diag([1 / 3, 1, 1, 1]) @ translation(np.array([len(top) - slices, 0, 0]))
        scan, out = setup.fresh(".nrrd"), setup.fresh(".nrrd")
        image = Volume(array, Grid(array.shape, matrix)).to_image()
        sitk.WriteImage(image, scan)
        cost, labels = parotidseg("segment", scan, "-o", out), sitk.ReadImage(out)
        first = first or labels
        write_series(image, series := setup.fresh())
        dicom = parotidseg("segment", series, "-o", setup.fresh(".dcm"))
        rows.append(
            [f"512 x 512 x {slices}", cost, dicom, f"{min(gland_dice(on_grid(labels, first), masks_of(first))):.3f}"]
        )
        scan.unlink()
        shutil.rmtree(series)
    publish("speed.md", "whole body", table(["Scan", "NRRD to NRRD", "DICOM to RTSTRUCT", "Dice with the first"], rows))


def long_batch(setup):
    scans, out, sources = setup.fresh(), setup.fresh(), sorted(setup.data.glob("openkbp/*/*/img.nrrd"))
    scans.mkdir()
    for number in range(300):
        content = sources[number % len(sources)].read_bytes()
        (scans / f"{number:03}.nrrd").write_bytes(content[:4000] if number % 25 == 7 else content)
    written, rows = {}, []
    for limit in (60, 120, None):
        process, memory = (
            psutil.Popen([*PAROTIDSEG, "batch", scans, "-o", out], cwd=ROOT, stderr=subprocess.DEVNULL),
            [],
        )
        while process.poll() is None:
            done = len(list(out.glob("*/labels.nrrd")))
            if done > len(written) + 10:
                memory.append(megabytes(process))
            if limit and done >= limit:
                process.kill()
            time.sleep(0.1)
        time.sleep(1)
        now = {path: path.stat().st_mtime_ns for path in out.glob("*/labels.nrrd")}
        again = sum(now[path] != stamp for path, stamp in written.items())
        early, late = (f"{max(part):.0f} MB" for part in np.array_split(memory, 2))
        rows.append(
            ["killed" if limit else f"exit code {process.returncode}", len(now) - len(written), again, early, late]
        )
        written = now
    publish(
        "speed.md",
        "long batch",
        table(["Run", "Cases done", "Done again", "Peak, first half", "Peak, second half"], rows),
    )


if __name__ == "__main__":
    with bench(__doc__) as setup:
        for part in (goals, everyday, panel, sizes, methods, forms, whole_body, long_batch):
            part(setup)
