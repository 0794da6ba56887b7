"""The figures of docs/accuracy.md, apart from the comparison with other tools."""

import numpy as np

from ParotidSegLib import Settings, Side, cross_validate, evaluate, load_model, segment, train
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.evaluation.metrics import MEASURES
from Testing.synthetic.artefacts import ARTEFACTS, with_artefact
from Testing.synthetic.atlas import FORMS, write_case
from Testing.synthetic.heads import gland_dice, volume_of

from .common import bench, difference, publish, table


def mean(dice):
    return f"{np.mean(list(dice.values())):.3f}"


def models(setup):
    """Returns the default method's Dice with Atlas-17."""
    runs = {f"`{name}`, Atlas-17": train(setup.atlas(17), Settings(name)) for name in ("fusion", "nlm", "forest")}
    runs |= {"`fusion`, Atlas-17, `--alignment rigid-mi`": train(setup.atlas(17), Settings(alignment="rigid-mi"))}
    runs |= {f"`{name}`, Atlas-152": train(setup.atlas(152), Settings(name)) for name in ("fusion", "nlm")}
    rows, base = [], None
    for name, model in (runs | {"Built-in model": load_model()}).items():
        found, label = evaluate(setup.validation, model), model.settings.label
        dice = found.values(label)
        base = base or dice
        others = (
            f"{found.mean(label, measure):.2f}" for measure in ("surface_dice", "hausdorff95_mm", "mean_surface_mm")
        )
        rows.append(
            [name, mean(dice), f"{min(dice.values()):.2f}", "" if dice is base else difference(dice, base), *others]
        )
    titles = (MEASURES[measure] for measure in ("surface_dice", "hausdorff95_mm", "mean_surface_mm"))
    publish("accuracy.md", "models", table(["Model", "Mean Dice", "Lowest", "Against the first", *titles], rows))
    return base


def learning_curve(setup, base):
    rows = []
    for count in (5, 10, 17, 50, 152):
        starts = range(0, min(3, 152 // count) * count, count)
        runs = [evaluate(setup.validation, train(setup.atlas(count, start))).values("fusion") for start in starts]
        rows.append(
            [count, mean(runs[0]), "" if count == 17 else difference(runs[0], base), ", ".join(map(mean, runs[1:]))]
        )
    header = "Cases", "Mean Dice", "Against 17 cases", "With the next two sets of as many cases"
    publish("accuracy.md", "learning curve", table(header, rows))


def artefacts(setup):
    model, rows = load_model(), []
    clean, cases = evaluate(setup.validation, model).values("fusion"), find_cases(setup.validation)
    for name in ARTEFACTS:
        dice = {}
        for seed, case in enumerate(cases):
            content = read_case(case)
            values = gland_dice(segment(with_artefact(content, name, seed), model).labels, content.masks)
            dice |= {(case.name, side.word): value for side, value in zip(content.masks, values, strict=True)}
        rows.append([name.capitalize(), mean(dice), f"{min(dice.values()):.2f}", difference(dice, clean)])
    publish("accuracy.md", "artefacts", table(["Added", "Mean Dice", "Lowest", "Against the clean scans"], rows))


def atlas_variants(setup, base):
    cases, scores = [read_case(case) for case in find_cases(setup.atlas(17))], {}

    def scored(form, masks_of):
        folder = setup.fresh()
        for number, case in enumerate(cases):
            write_case(form, case.scan.image, masks_of(number, case.masks), folder, f"case{number}")
        return evaluate(setup.validation, train(folder)).values("fusion")

    def halved(mask):
        volume = volume_of(mask)
        volume.array[: int(np.median(np.nonzero(volume.array)[0]))] = 0
        return volume.to_image()

    for form in FORMS:
        scores[form] = np.mean(list(scored(form, lambda _, masks: masks).values()))
    poor = scored(
        "pddca", lambda n, masks: masks if n % 4 != 3 else {side: halved(masks[side]) for side in Side if side in masks}
    )
    publish(
        "accuracy.md",
        "atlas variants",
        f"- In each of the {len(FORMS)} atlas forms, Atlas-17 gives a mean Dice from {min(scores.values()):.4f} "
        f"to {max(scores.values()):.4f}.\n"
        f"- With the lower half of both glands erased in 4 of the 17 cases, it changes by {difference(poor, base)}.",
    )


def confidence(setup):
    found = cross_validate(setup.atlas(152), folds=4)
    dice, sure = np.array([[score.measures[name] for name in ("dice", "confidence")] for score in found.scores]).T
    fifths = np.array_split(np.argsort(sure), 5)
    rows = [
        [f"{sure[n].min():.2f} to {sure[n].max():.2f}", len(n), f"{dice[n].mean():.3f}", (dice[n] < 0.6).sum()]
        for n in fifths
    ]
    rows.append(["All", len(dice), f"{dice.mean():.3f}", (dice < 0.6).sum()])
    publish("accuracy.md", "confidence", table(["Confidence", "Glands", "Mean Dice", "Glands under 0.6"], rows))


if __name__ == "__main__":
    with bench(__doc__) as setup:
        base = models(setup)
        learning_curve(setup, base)
        artefacts(setup)
        atlas_variants(setup, base)
        confidence(setup)
