"""The built-in model's recipe against the experts' contours, in four folds of patients. Needs the extras train
and benchmark."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from ParotidSegLib import Settings, Side, read_dose, segment, train
from ParotidSegLib.atlas.folder import list_atlas
from ParotidSegLib.atlas.reading import read_case
from ParotidSegLib.rebuild.builtin import Recipe

from . import peer_tools
from .common import bench, difference, publish, table

FOLDS = 4


def contoured(folder, names):
    return {case.name: read_case(case) for case in list_atlas(folder).cases if case.name in names}


def ants_in_folds(folder, experts, work):
    """ANTs on each patient, with the other folds' expert contours as its atlas. A finished patient is kept."""
    names, masks = sorted(experts), {}
    if not (work / "crops").exists():
        peer_tools.write_crops(folder, work / "crops")
    for number, name in enumerate(names):
        if not (kept := work / f"ants-{name}.npz").exists():
            atlas = [work / "crops" / other for other in names if other not in names[number % FOLDS :: FOLDS]]
            found = peer_tools.ants_fusion(work / "crops" / name, atlas)
            np.savez_compressed(kept, **{side.word: mask for side, mask in found.items()})
        with np.load(kept) as found:
            masks |= {(name, side): peer_tools.on_scan(found[side.word], experts[name].scan.volume) for side in Side}
    return masks


def scores(masks, experts, doses):
    """For each gland: Dice, how much of the expert's most medial sixth is covered, and the mean dose's error."""
    found = {}
    for (name, side), mask in masks.items():
        grid, expert = experts[name].scan.volume.grid, experts[name].glands[side]
        ours, theirs = (one.holding(one.array.astype(np.uint8)).labels_on(grid).array > 0 for one in (mask, expert))
        outwards_mm = grid.points(theirs)[:, 0] * (1 if side.word == "left" else -1)
        medial = np.argsort(outwards_mm, kind="stable")[: len(outwards_mm) // 6]
        gy = [doses[name].of_gland(one).mean_dose_gy for one in (mask, expert)]
        dice = 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum())
        found[name, side.word] = dice, ours[theirs][medial].mean(), np.nan if None in gy else gy[0] - gy[1]
    return found


def row(title, found, ours):
    dice, medial, gy = np.array(list(found.values())).T
    lead = difference(*({key: values[0] for key, values in one.items()} for one in (ours, found)))
    figures = f"{dice.mean():.3f}", f"{dice.min():.2f}", "" if found is ours else lead, f"{medial.mean():.0%}"
    return [title, len(dice), *figures, f"{np.nanmean(gy):+.2f}", f"{np.nanmean(np.abs(gy)):.2f}"]


def main(setup):
    root, work = setup.data / "openkbp", Path(os.environ.get("PAROTIDSEG_CHECKPOINTS", setup.work))
    recipe = Recipe(root / "atlas", root / "expert", root / "expert-second", work)
    names, experts = recipe.experts, contoured(root / "expert", recipe.experts)
    doses = {name: read_dose(root / f"dose/{name}.nrrd", case.scan) for name, case in experts.items()}
    clinical = setup.folder_of(case for case in sorted((root / "atlas").iterdir()) if case.name not in names)
    alone = train(clinical, Settings(pretrained=False))
    tuned, reports, clinics = {}, {}, {}
    for fold in range(FOLDS):
        seen = [name for name in names if name not in names[fold::FOLDS]]
        model = recipe.model(seen, f"fold{fold}.pt")
        for name in names[fold::FOLDS]:
            result, scan = segment(experts[name].scan, model), experts[name].scan
            tuned |= {(name, side): mask for side, mask in result.masks.items()}
            reports |= {(name, side.word): gland for side, gland in result.glands.items()}
            masks = segment(scan, replace(alone, network=model.network)).masks  # a network that has not seen it
            clinics |= {(name, side): mask for side, mask in masks.items()}

    def drawn(*folders):
        cases = {name: case for folder in folders for name, case in contoured(root / folder, names).items()}
        return {(name, side): mask for name, case in cases.items() for side, mask in case.glands.items()}

    sources = {
        "A second expert reader": drawn("expert-second"),
        "**The built-in model's recipe**": tuned,
        "`fusion --no-pretrained` on the clinics' 141 other cases": clinics,
        "ANTs SyN with joint label fusion, on the same folds": ants_in_folds(root / "expert", experts, work),
        "The clinics' own contours": drawn("atlas", "validation"),
    }
    found = {title: scores(masks, experts, doses) for title, masks in sources.items()}
    ours = found["**The built-in model's recipe**"]
    header = ["Contours", "Glands", "Mean Dice", "Lowest", "Our lead", "Medial sixth covered"]
    header += ["Mean dose error (Gy)", "Its mean size (Gy)"]
    publish("accuracy.md", "experts", table(header, [row(title, one, ours) for title, one in found.items()]))
    rank = spearmanr([reports[key].confidence for key in ours], [values[0] for values in ours.values()]).statistic
    warned = sum(bool(gland.reasons) for gland in reports.values())
    text = f"Its rank correlation with their Dice is {rank:.2f}, and {warned} of the {len(ours)} get a warning."
    publish("accuracy.md", "confidence", text)


if __name__ == "__main__":
    with bench(__doc__) as setup:
        main(setup)
