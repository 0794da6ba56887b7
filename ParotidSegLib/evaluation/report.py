"""An evaluation's table and page."""

import re
import warnings
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from ..description import facts
from ..errors import ParotidSegError
from ..files import check_output
from ..progress import Notify
from ..reports.documents import csv_bytes, html_bytes
from ..reports.publishing import checksum, publish
from . import measures, plots
from .edits import DIRECTIONS
from .metrics import MEASURES
from .scoring import Evaluation
from .statistics import ByGland, Estimate, differences, estimate

SCORES = "scores.csv"
REPORT = "report.html"
_COLUMNS = (
    *("setting", "case", "side", *MEASURES, "volume_ml", "reference_ml", "confidence", "failure", "not_scored"),
    *(name for name in measures.titles() if name not in MEASURES),
    *("mean_dose_gy", "reference_dose_gy", "slices", "edit_at"),
    *(f"{kind}_{way}_ml" for kind in ("extra", "missed") for way in DIRECTIONS),
    *("surface_tolerance_mm", "remark"),
)
_SEAL = b"\n<!-- sha256 of all above: %b -->\n"
_BOXED = ("dice", "surface_dice", "hausdorff95_mm", "added_path_mm")


def check_report(out: Path, overwrite: bool) -> None:
    if out.is_file():
        raise ParotidSegError(f"the output {out} is a file; give a folder")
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
    table = _table(evaluation)
    page = _sealed(_page(evaluation, checksum(table)))
    last_table, last_page = _last_checksums(out)
    publish(out / SCORES, table, last_table, notify)
    return publish(out / REPORT, page, last_page, notify)


def _sealed(page: bytes) -> bytes:
    return page + _SEAL % checksum(page).encode()


def _last_checksums(out: Path) -> tuple[str, str]:
    """Of the table and the page that we wrote there before. The page names its table's and its own."""
    page = (out / REPORT).read_bytes() if (out / REPORT).is_file() else b""
    found = re.search(rb'<meta name="scores-sha256" content="(\w+)">', page)
    is_unedited = page == _sealed(page[: -len(_sealed(b""))])
    return found[1].decode() if found else "", checksum(page) if is_unedited else ""


def _table(evaluation: Evaluation) -> bytes:
    order = {setting: place for place, setting in enumerate(evaluation.settings)}
    scores = sorted(evaluation.scores, key=lambda score: (order[score.setting], score.case))
    rows = [vars(score) | score.measures | {"surface_tolerance_mm": float(evaluation.surface_mm)} for score in scores]
    left_out = sorted([*evaluation.missing, *evaluation.unscored], key=lambda one: one.case)
    return csv_bytes(_COLUMNS, rows + [vars(one) | {"not_scored": one.reason} for one in left_out])


def _page(evaluation: Evaluation, scores_checksum: str) -> bytes:
    settings, (first, *others) = evaluation.settings, evaluation.settings
    measured = {name for score in evaluation.scores for name in score.measures}
    titles = {name: title for name, title in measures.titles(evaluation.surface_mm).items() if name in measured}

    def values(setting: str, common: bool = False) -> dict[str, ByGland]:
        return {name: evaluation.values(setting, name, common=common) for name in titles}

    def estimates(found: Mapping[str, ByGland]) -> dict[str, Estimate | None]:
        return {name: estimate(one, evaluation.patients) for name, one in found.items()}

    own = {setting: values(setting) for setting in settings}
    paired = {other: {name: differences(own[other][name], own[first][name]) for name in titles} for other in others}
    overlays = sorted(evaluation.overlays, key=lambda overlay: (settings.index(overlay.setting), overlay.dice))
    left_out = defaultdict(list)
    for one in (*evaluation.unscored, *evaluation.missing):
        left_out[one.case, one.setting, one.reason].append(one.side)
    return html_bytes(
        "evaluation.html",
        evaluation=evaluation,
        scores_checksum=scores_checksum,
        date=datetime.now().astimezone().isoformat(" ", "minutes"),
        models={setting: facts(model) for setting, model in evaluation.models.items()},
        patients=len({evaluation.patients.get(case, case) for case, _ in evaluation.glands}),
        titles=titles,
        digits=measures.digits,
        biases=measures.BIASES,
        overlaps=measures.OVERLAPS,
        common={setting: estimates(values(setting, common=True)) for setting in settings if evaluation.missing},
        means={setting: estimates(own[setting]) for setting in settings},
        paired={f"{other} minus {first}": estimates(found) for other, found in paired.items()},
        sides=estimates({setting: _left_minus_right(own[setting]["dice"]) for setting in settings}),
        boxes={titles[name]: plots.boxes(evaluation, name) for name in _BOXED if name in titles},
        volumes=plots.bland_altman(evaluation, "volume_ml", "reference_ml"),
        doses=plots.bland_altman(evaluation, "mean_dose_gy", "reference_dose_gy"),
        errors=plots.error_bars(evaluation),
        left_out=left_out,
        overlays=[(overlay, b64encode(overlay.png).decode()) for overlay in overlays],
    )


def _left_minus_right(dice: ByGland) -> ByGland:
    return differences(dice, {(case, "left"): value for (case, side), value in dice.items() if side == "right"})
