"""ParotidSeg beside ANTs and Plastimatch: Atlas-17 on the validation scans, on the same cores."""

import time

import numpy as np
import SimpleITK as sitk

from ParotidSegLib import Settings, Side, evaluate, train
from ParotidSegLib.evaluation.metrics import agreement
from ParotidSegLib.volume import Volume

from . import peer_tools
from .common import bench, difference, machine, median_cost, parotidseg, publish, table

PEERS = {"ANTs SyN with joint label fusion": peer_tools.ants_fusion, "Plastimatch MABS": peer_tools.plastimatch_mabs}


def score(tool, cases, atlas):
    """The Dice of each gland, and the seconds a scan."""
    dice, seconds = {}, 0
    for case in cases:
        start = time.perf_counter()
        masks = tool(case, atlas)
        seconds += time.perf_counter() - start
        for side in Side:
            if peer_tools.mask_file(case, side).exists():
                image = sitk.ReadImage(peer_tools.mask_file(case, side))
                reference = Volume.of_image(image)
                dice[case.name, side.word] = agreement(masks[side], reference.array > 0, reference.grid.spacing_mm)[
                    "dice"
                ]
    return dice, seconds / len(cases)


def main(setup):
    atlas = peer_tools.write_crops(setup.atlas(17), setup.work / "crops")
    cases = peer_tools.write_crops(setup.validation, setup.work / "scans")
    results = {}
    for title, settings in (("ParotidSeg `--no-pretrained`", Settings(pretrained=False)), ("ParotidSeg", Settings())):
        words = "--atlas", setup.atlas(17), *settings.to_arguments()
        parotidseg("train", *words[1:], "-o", setup.fresh())
        batch = median_cost(lambda w=words: parotidseg("batch", setup.validation, "-o", setup.fresh(), *w), 3)
        dice = evaluate(setup.validation, train(setup.atlas(17), settings)).values(settings.label)
        results[title] = dice, batch.seconds / len(cases)
    ours, default_s = results["ParotidSeg `--no-pretrained`"][0], results["ParotidSeg"][1]
    results |= {name: score(tool, cases, atlas) for name, tool in PEERS.items()}
    rows = [
        [
            name,
            f"{np.mean(list(dice.values())):.3f}",
            f"{min(dice.values()):.2f}",
            "" if dice is ours else difference(ours, dice),
            f"{seconds:.3g}",
            f"{seconds / default_s:.3g}",
        ]
        for name, (dice, seconds) in results.items()
    ]
    header = "Tool", "Mean Dice", "Lowest", "The first row's lead", "Seconds a scan", "Times as long"
    publish("accuracy.md", "peers", f"{table(header, rows)}\n\n{machine()}.")


if __name__ == "__main__":
    with bench(__doc__) as setup:
        main(setup)
