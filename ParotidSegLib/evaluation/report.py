"""An evaluation's table and page."""

import io
import re
import warnings
from base64 import b64encode
from pathlib import Path

from ..files import check_output
from ..progress import Notify
from ..reports.documents import csv_bytes, html_bytes
from ..reports.publishing import checksum, publish
from .metrics import MEASURES
from .scoring import Evaluation
from .statistics import Difference, paired_difference

SCORES = "scores.csv"
REPORT = "report.html"
_COLUMNS = ("setting", "case", "side", *MEASURES, "volume_ml", "reference_ml", "confidence", "failure", "not_scored")


def check_report(out: Path, overwrite: bool) -> None:
    for name in (SCORES, REPORT):
        check_output(out / name, overwrite=overwrite)


def write_report(
    evaluation: Evaluation, out: Path | str, *, overwrite: bool = False, notify: Notify = warnings.warn
) -> Path:
    """Write `scores.csv` and a self-contained `report.html` into a folder, and return the page's path.

    `notify` is told if an earlier file was kept under another name, or could not be replaced.
    """
    out = Path(out)
    check_report(out, overwrite)
    scores = sorted(evaluation.scores, key=lambda score: (evaluation.settings.index(score.setting), score.case))
    unscored = sorted(evaluation.unscored, key=lambda one: one.case)
    rows = [vars(score) | score.measures for score in scores]
    table = csv_bytes(_COLUMNS, rows + [vars(one) | {"not_scored": one.reason} for one in unscored])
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
    page = html_bytes(
        "evaluation.html",
        scores_checksum=checksum(table),
        measures=MEASURES,
        means=means,
        plots=b64encode(_box_plots(evaluation)).decode(),
        tests=_paired_tests(evaluation),
        failures=failures,
        unscored=unscored,
        overlays=[(overlay, b64encode(overlay.png).decode()) for overlay in evaluation.overlays],
    )
    last_table, last_page = _last_checksums(out)
    publish(out / SCORES, table, last_table, notify)
    return publish(out / REPORT, page, last_page, notify)


def _last_checksums(out: Path) -> tuple[str, str]:
    """Of the table and the page that we wrote there before. The page names its table's."""
    page = (out / REPORT).read_bytes() if (out / REPORT).is_file() else b""
    found = re.search(rb'<meta name="scores-sha256" content="(\w+)">', page)
    return (found[1].decode(), checksum(page)) if found else ("", "")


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
