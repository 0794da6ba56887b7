"""An evaluation's table and page."""

import io
from base64 import b64encode
from pathlib import Path

from ..files import check_output
from ..reports.documents import write_csv, write_html
from .metrics import MEASURES
from .scoring import Evaluation
from .statistics import Difference, paired_difference

SCORES = "scores.csv"
REPORT = "report.html"
_COLUMNS = ("setting", "case", "side", *MEASURES, "volume_ml", "reference_ml", "confidence", "failure")


def check_report(out: Path, overwrite: bool) -> None:
    for name in (SCORES, REPORT):
        check_output(out / name, overwrite=overwrite)


def write_report(evaluation: Evaluation, out: Path | str, *, overwrite: bool = False) -> Path:
    """Write `scores.csv` and a self-contained `report.html` into a folder, and return the page's path."""
    out = Path(out)
    check_report(out, overwrite)
    scores = sorted(evaluation.scores, key=lambda score: (evaluation.settings.index(score.setting), score.case))
    write_csv(out / SCORES, _COLUMNS, [vars(score) | score.measures for score in scores])
    failures = [score for score in scores if score.failure]
    means = [
        {name: evaluation.mean(setting, name) for name in MEASURES}
        | {
            "setting": setting,
            "glands": len(evaluation.values(setting)),
            "failed": sum(score.setting == setting for score in failures),
            "lowest": min(evaluation.values(setting).values()),
        }
        for setting in evaluation.settings
    ]
    write_html(
        out / REPORT,
        "evaluation.html",
        measures=MEASURES,
        means=means,
        plots=b64encode(_box_plots(evaluation)).decode(),
        tests=_paired_tests(evaluation),
        failures=failures,
        overlays=[(overlay, b64encode(overlay.png).decode()) for overlay in evaluation.overlays],
    )
    return out / REPORT


def _paired_tests(evaluation: Evaluation) -> list[tuple[str, Difference]]:
    """Each setting against the first, and in each setting the left gland against the right."""
    first, *others = evaluation.settings
    pairs = [(f"{other} minus {first}", evaluation.values(other), evaluation.values(first)) for other in others]
    for setting in evaluation.settings:
        dice = evaluation.values(setting)
        rights = {(case, "left"): value for (case, side), value in dice.items() if side == "right"}
        pairs.append((f"{setting}: left minus right", dice, rights))
    return [(title, paired_difference(a, b)) for title, a, b in pairs if a.keys() & b.keys()]


def _box_plots(evaluation: Evaluation) -> bytes:
    from matplotlib.figure import Figure

    settings = evaluation.settings[::-1]
    figure = Figure(figsize=(12, 2 + 0.7 * len(settings)), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(2, 3, sharey=True).flat, MEASURES.items(), strict=True):
        values = [list(evaluation.values(setting, name).values()) for setting in settings]
        axes.boxplot(values, orientation="horizontal", widths=0.6)
        axes.set(title=title, yticks=range(1, len(settings) + 1), yticklabels=settings)
        axes.grid(axis="x", alpha=0.3)
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()
