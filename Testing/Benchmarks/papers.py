"""The experiments of both papers, with Atlas-17 on the validation scans. Rebuilds the results in docs/papers.md."""

from functools import cache
from itertools import pairwise

import numpy as np

from ParotidSegLib import Settings, evaluate, train
from ParotidSegLib.settings import FEATURES

from .common import bench, difference, publish, table
from .paired import paired_difference


def nlm(**changes):
    return Settings("nlm", **{"feature": "none"} | changes)


def main(setup):
    @cache
    def scores(settings):
        return evaluate(setup.validation, train(setup.atlas(17), settings))

    def dice(settings):
        return scores(settings).values(settings.label)

    def mean(settings, measure="dice"):
        return f"{scores(settings).mean(settings.label, measure):.{3 if measure == 'dice' else 1}f}"

    def results(runs, distance="modified_hausdorff_mm", title="Modified Hausdorff (mm)"):
        return table(
            ["Setting", "Mean Dice", title], [[name, mean(one), mean(one, distance)] for name, one in runs.items()]
        )

    def verdicts(runs, claims):
        """For each pair in which the paper found the first better, what our data say."""
        rows = []
        for better, worse in claims:
            found = paired_difference(dice(runs[better]), dice(runs[worse]))
            verdict = "agrees" if found.low > 0 else "**disagrees**" if found.high < 0 else "no clear difference"
            rows.append([f"{better} beats {worse}", difference(dice(runs[better]), dice(runs[worse])), verdict])
        return table(["The paper", "Our difference in Dice", "Our ordering"], rows)

    runs = {
        "point-wise": nlm(vote="point-wise", location=False),
        "multi-point": nlm(location=False),
        "point-wise with location": nlm(vote="point-wise"),
        "multi-point with location": nlm(),
    }
    names = list(runs)
    claims = [(names[better], names[worse]) for better, worse in ((1, 0), (2, 0), (3, 1), (3, 2))]
    publish("papers.md", "votes", f"{results(runs)}\n\n{verdicts(runs, claims)}")

    searches = {name: {"search": name} for name in ("full", "approximate")}
    searches |= {"bounded": {"search": "bounded", "radius_voxels": 5}, "bounded to 5 mm": {"search": "bounded"}}
    runs = {
        f"{name}{' with location' * location}": nlm(**search, location=location)
        for location in (False, True)
        for name, search in searches.items()
    }
    claims = [("bounded", "full"), ("bounded", "approximate"), ("approximate with location", "bounded")]
    publish("papers.md", "searches", f"{results(runs)}\n\n{verdicts(runs, claims)}")

    parts = {
        "patch": {"location": False},
        "HoG": {"location": False, "patch": False, "feature": "hog"},
        "patch + HoG": {"location": False, "feature": "hog"},
        "patch + location": {},
        "HoG + location": {"patch": False, "feature": "hog"},
        "patch + HoG + location": {"feature": "hog"},
    }
    sizes = {"3 x 3 x 1": (7.5, 2.5), "3 x 3 x 3": (7.5, 7.5), "5 x 5 x 5": (9.0, 12.5), "9 x 9 x 5": (22.5, 12.5)}
    rows = [
        [name, *(mean(nlm(**more, patch_mm=width, patch_depth_mm=depth)) for width, depth in sizes.values())]
        for name, more in parts.items()
    ]
    claims = [("patch", "HoG"), ("patch + HoG", "patch"), *((f"{name} + location", name) for name in list(parts)[:3])]
    claims.append(("patch + HoG + location", "patch + location"))
    runs = {name: nlm(**more) for name, more in parts.items()}
    publish("papers.md", "composition", f"{table(['Descriptor', *sizes], rows)}\n\n{verdicts(runs, claims)}")

    runs = {name: nlm(feature=name) for name in (*FEATURES, "none")}
    ranked = sorted(runs, key=lambda name: -np.mean(list(dice(runs[name]).values())))
    rows = [
        [rank, name, mean(runs[name]), difference(dice(runs[name]), dice(nlm()))] for rank, name in enumerate(ranked, 1)
    ]
    claims = [("entropy", name) for name in ("sobel", "hog")]
    claims += [
        *zip(("sobel", "hog", "mpb"), ("median", "gaussian", "mean"), strict=True),
        ("none", "mean"),
        ("lbp", "lbp-top"),
    ]
    ranking = table(["Rank", "Feature", "Mean Dice", "Against none"], rows)
    publish("papers.md", "features", f"{ranking}\n\n{verdicts(runs, claims)}")

    runs = {name: Settings("forest", scenario=name, alignment="rigid-mi") for name in ("I", "II", "III", "IV")}
    claims = [(later, earlier) for earlier, later in pairwise(runs)]
    runs |= {
        "IV, affine alignment": Settings("forest", scenario="IV"),
        "extended, affine alignment": Settings("forest"),
    }
    publish("papers.md", "scenarios", f"{results(runs, 'hausdorff_mm', 'Hausdorff (mm)')}\n\n{verdicts(runs, claims)}")


if __name__ == "__main__":
    with bench(__doc__) as setup:
        main(setup)
