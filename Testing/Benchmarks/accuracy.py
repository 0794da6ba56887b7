"""The figures of docs/accuracy.md against the clinics' contours."""

import numpy as np

from ParotidSegLib import Settings, evaluate, load_model, segment, train
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.evaluation.metrics import TOLERANCE_MM, titles
from Testing.synthetic.artefacts import ARTEFACTS, with_artefact
from Testing.synthetic.heads import gland_dice
from Testing.synthetic.volumes import whole_masks

from .common import bench, difference, publish, table


def mean(dice):
    return f"{np.mean(list(dice.values())):.3f}"


ALONE = Settings(pretrained=False)


def dice_of(folder, model):
    return evaluate(folder, model, notify=lambda _: None).values(model.settings.label)


def models(setup):
    runs = {"Built-in model": load_model(), "`fusion`, Atlas-17": train(setup.atlas(17))}
    runs |= {"`fusion --no-pretrained`, Atlas-17": train(setup.atlas(17), ALONE)}
    runs |= {f"`{name}`, Atlas-17": train(setup.atlas(17), Settings(name)) for name in ("nlm", "forest")}
    runs |= {"`fusion`, Atlas-152": train(setup.atlas(152))}
    shown, rows, base = ("surface_dice", "hausdorff95_mm", "mean_surface_mm"), [], None
    for name, model in runs.items():
        found, label = evaluate(setup.validation, model, notify=lambda _: None), model.settings.label
        dice = found.values(label)
        base = base or dice
        figures = mean(dice), f"{min(dice.values()):.2f}", "" if dice is base else difference(dice, base)
        rows.append([name, *figures, *(f"{found.mean(label, measure):.2f}" for measure in shown)])
    header = ["Model", "Mean Dice", "Lowest", "Against the first", *(titles(TOLERANCE_MM)[name] for name in shown)]
    publish("accuracy.md", "models", table(header, rows))


def adapted(setup):
    """Three sets of validation patients for each size. A gland that is scored twice counts with its mean."""
    cases, builtin, rows = sorted(setup.validation.iterdir()), dice_of(setup.validation, load_model()), []
    for count in (5, 10, 20):
        found = {Settings(): {}, ALONE: {}}
        for start in (0, 10, 20):
            turned = cases[start:] + cases[:start]
            atlas, others = setup.folder_of(turned[:count]), setup.folder_of(turned[count:])
            for settings, scores in found.items():
                for gland, dice in dice_of(others, train(atlas, settings, notify=lambda _: None)).items():
                    scores.setdefault(gland, []).append(dice)
        ours, alone = ({gland: np.mean(dice) for gland, dice in scores.items()} for scores in found.values())
        rows.append([count, mean(ours), difference(ours, builtin), difference(ours, alone)])
    header = "Cases", "Mean Dice", "Against the built-in model", "Against `--no-pretrained`"
    publish("accuracy.md", "adapted", table(header, rows))


def artefacts(setup):
    model, rows = load_model(), []
    clean, cases = evaluate(setup.validation, model).values("fusion"), find_cases(setup.validation)
    for name in ARTEFACTS:
        dice = {}
        for seed, case in enumerate(cases):
            content = read_case(case)
            values = gland_dice(segment(with_artefact(content, name, seed), model).labels, whole_masks(content))
            dice |= {(case.name, side.word): value for side, value in zip(content.glands, values, strict=True)}
        rows.append([name.capitalize(), mean(dice), f"{min(dice.values()):.2f}", difference(dice, clean)])
    publish("accuracy.md", "artefacts", table(["Added", "Mean Dice", "Lowest", "Against the clean scans"], rows))


if __name__ == "__main__":
    with bench(__doc__) as setup:
        for part in (adapted, models, artefacts):
            part(setup)
