"""The built-in model on simulated surgery, masses, cuts and bolus, and on the real bolus and streaks."""

import numpy as np

from ParotidSegLib import ParotidSegError, evaluate, load_model, read_scan, segment
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.io.images.image_file import read_volume
from Testing.synthetic.artefacts import outside_skin, with_bolus
from Testing.synthetic.disease import CUTS, REMOVALS, cut_through, with_mass, without_gland
from Testing.synthetic.heads import gland_dice, masks_of

from .common import bench, publish, table


def changes(scan, gland, seed):
    """Each changed scan, with its row of the table and whether the gland is still there."""
    for kind in REMOVALS:
        yield f"Removed ({kind}): not drawn", without_gland(scan, gland, kind, seed), False
    yield "A mass: warned of", with_mass(scan, gland, seed), True
    for kind in CUTS:
        yield f"Cut off ({kind}): warned of", cut_through(scan, gland, kind, seed), True


def outcomes(model, cases, both_sides):
    found = {"Ordinary: not drawn": [], "Ordinary: warned of": []}
    for seed, (scan, glands) in enumerate(cases):
        for gland in segment(scan.to_image(), model).glands.values():
            found["Ordinary: not drawn"].append(not gland.volume_ml)
            found["Ordinary: warned of"].append(bool(gland.reasons))
        for side in glands if both_sides else [list(glands)[seed % len(glands)]]:
            for title, changed, present in changes(scan, glands[side].labels_on(scan.grid).array > 0, seed + side):
                try:
                    gland = segment(changed.to_image(), model).glands[side]
                    found.setdefault(title, []).append(bool(gland.reasons) if present else not gland.volume_ml)
                except ParotidSegError:  # a refusal draws nothing, and says so
                    found.setdefault(title, []).append(True)
    return {title: f"{sum(values)} of {len(values)}" for title, values in found.items()}


def inside_ml(result, where):
    return [where.resampled(m.grid, 0, order=0)[m.array].sum() * m.grid.voxel_ml for m in result.masks.values()]


def main(setup):
    model, planning = load_model(), read_scan(setup.data / "planning-ct").volume.upright()
    bare = segment(planning.to_image(), model)
    cases = [(case.scan.volume.upright(), case.glands) for case in map(read_case, find_cases(setup.validation))]
    coarse, fine = outcomes(model, cases, False), outcomes(model, [(planning, bare.masks)], True)
    rows = [[title, coarse[title], fine[title]] for title in coarse]
    publish("accuracy.md", "disease", table(["Gland", "Validation", "The 1 mm planning CT"], rows))

    centres = [mask.grid.points(mask.array).mean(axis=0) for mask in bare.masks.values()]
    air, inside, dice = planning.holding(outside_skin(planning).astype(np.uint8)), [], []
    for hu, gap_mm in ((-100, 0), (-60, 0), (-30, 0), (0, 0), (50, 0), (0, 3)):
        result = segment(with_bolus(planning, centres, 15, hu, gap_mm, thinnest_mm=3).to_image(), model)
        inside += inside_ml(result, air)
        dice += gland_dice(result.labels, masks_of(bare.labels))
    hard = setup.data / "hard"
    left, right = inside_ml(segment(read_scan(hard / "bolus.nrrd"), model), read_volume(hard / "bolus-material.nrrd"))
    streaks = evaluate(setup.folder_of([hard / "streaks"]), model).values("fusion").values()
    lines = (
        f"- Six uneven sheets of 3 to 15 mm, at -100 to 50 HU, simulated on the planning CT:\n"
        f"  at most {max(inside):.2f} ml of a gland lies outside the skin,\n"
        f"  and its Dice with the bare scan's is at least {min(dice):.2f}.",
        f"- A real 1 mm CT with 10 mm of bolus on both cheeks: {left:.2f} and {right:.2f} ml lie in the bolus.",
        f"- A real thin patient with heavy streaks: Dice {' and '.join(f'{value:.2f}' for value in streaks)}.",
    )
    publish("accuracy.md", "bolus", "\n".join(lines))


if __name__ == "__main__":
    with bench(__doc__) as setup:
        main(setup)
