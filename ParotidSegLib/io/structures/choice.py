"""Choosing the two glands among the structures that were drawn on a scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...privacy import quoted
from ...sides import Side
from ...volume import Grid
from .gland import Gland, read_gland
from .names import folded, match_side, resembles
from .names_file import LEAVE_OUT, NAMES_FILE
from .structure import NotWhole, Structure


@dataclass
class Choice:
    glands: dict[Side, Gland] = field(default_factory=dict)
    unresolved: list[str] = field(default_factory=list)
    """A message for each gland that cannot be read whole, or that the user has to choose."""
    missing: dict[Side, str] = field(default_factory=dict)
    """A message for each gland that is listed but empty, or of which there is only a similar name."""
    awaiting_review: dict[Side, Structure] = field(default_factory=dict)
    """ParotidSeg's own results that were passed over."""


def choose_glands(
    structures: Sequence[Structure],
    names: Mapping[Side, str],
    scan_grid: Grid,
    *,
    own_results: bool = True,
    own_if_alone: bool = False,
) -> Choice:
    """Take the structure that is named outright or, for a side with no name, the only one that matches.

    Without `own_results`, what ParotidSeg drew and nobody has edited or reviewed is no candidate, unless
    `own_if_alone` lets it stand in on a side that has nothing else.
    """
    choice = Choice()
    for side in Side:
        wanted = names.get(side)
        if wanted == LEAVE_OUT:
            continue
        candidates = _called(wanted, structures) if wanted else [one for one in structures if one.side is side]
        try:
            drawn = _distinct([gland for one in candidates if (gland := read_gland(one, side, scan_grid))])
        except NotWhole as error:
            choice.unresolved.append(f"the {side.word} gland cannot be read whole: {error}")
            continue
        unreviewed = [gland for gland in drawn if gland.awaits_review and not own_results]
        if own_if_alone and unreviewed == drawn:
            unreviewed = []
        usable = [gland for gland in drawn if gland not in unreviewed]
        if unreviewed:
            choice.awaiting_review[side] = unreviewed[0].structure
        if len(usable) == 1:
            choice.glands[side] = usable[0]
        elif usable:
            choice.unresolved.append(_conflict(side, [gland.structure for gland in usable]))
        elif candidates and not drawn:
            name = quoted(candidates[0].name)
            choice.missing[side] = f"the {side.word} gland {name} is empty or lies outside the scan"
        elif wanted and not candidates:
            choice.unresolved.append(f"no structure is called {quoted(wanted)} ({side.word}); {inventory(structures)}")
        elif not drawn and (crossed := [one.name for one in structures if match_side(one.name) is side]):
            choice.missing[side] = f"sides swapped: {quoted(crossed[0])} has the other side's terminology or file name"
        elif not drawn and (similar := [quoted(one.name) for one in structures if resembles(one.name, side)]):
            choice.missing[side] = (
                f"the {side.word} gland is left out, since {', '.join(similar)} may be a part or a helper; "
                f"if that is the gland, name it with --{side.word} or in {NAMES_FILE}"
            )
    return choice


def inventory(structures: Sequence[Structure]) -> str:
    names = list(dict.fromkeys(quoted(structure.name) for structure in structures))
    return f"the structures are {', '.join(names)}" if names else "there are no structures"


def _called(wanted: str, structures: Sequence[Structure]) -> list[Structure]:
    """Letter case matters only where it tells two structures apart."""
    exact = [one for one in structures if one.name == wanted]
    return exact or [one for one in structures if folded(wanted) in one.spellings()]


def _distinct(glands: Sequence[Gland]) -> list[Gland]:
    """One of each shape. A copy of ParotidSeg's result is its result, and a review of either holds for both."""
    kept: list[Gland] = []
    for gland in sorted(glands, key=lambda gland: not gland.is_own_result):
        twin = next((index for index, other in enumerate(kept) if _same_voxels(gland, other)), None)
        if twin is None:
            kept.append(gland)
        elif gland.reviewed:
            kept[twin] = replace(kept[twin], reviewed=True)
    return kept


def _same_voxels(first: Gland, second: Gland) -> bool:
    return first.mask.grid.matches(second.mask.grid) and np.array_equal(first.mask.array, second.mask.array)


def _conflict(side: Side, rivals: Sequence[Structure]) -> str:
    distinct = len({one.name for one in rivals}) == len(rivals)
    choices = [one.name if distinct else f"{one.file.name}:{one.name}" for one in rivals]
    return (
        f"{len(rivals)} structures may be the {side.word} gland ({', '.join(map(quoted, choices))}), so none is used; "
        f"choose with --{side.word}, or a line such as {quoted(f'{side.word} = {choices[0]}')} in {NAMES_FILE}"
    )
