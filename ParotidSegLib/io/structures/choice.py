"""Choosing the two glands among the structures that were drawn on a scan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...sides import Side
from .names_file import LEAVE_OUT, NAMES_FILE


@dataclass(frozen=True)
class Structure:
    name: str
    side: Side | None
    """The gland that it is, going by its name or terminology."""
    file: Path
    mask: Callable[[], sitk.Image]
    """Reads it onto the scan's grid as 0 and 1. Only the glands are ever read."""
    alias: str = ""
    """Another name that a user may give for it."""
    whole_file: bool = False
    """Whether it is an image taken as one mask, which may yet turn out to be a label map."""

    def spellings(self) -> set[str]:
        """What a user may call it, in any letter case."""
        return {name.casefold() for name in (self.name, self.alias, f"{self.file.name}:{self.name}")}


@dataclass
class Glands:
    masks: dict[Side, sitk.Image] = field(default_factory=dict)
    names: dict[Side, str] = field(default_factory=dict)
    empty: list[str] = field(default_factory=list)
    """A message for each gland that is listed but has no voxel in the scan."""
    unresolved: list[str] = field(default_factory=list)
    """A message for each gland that the user has to choose."""


def choose_glands(structures: Sequence[Structure], names: Mapping[Side, str]) -> Glands:
    """Take the structure that is named outright or, for a side with no name, the only one that matches."""
    glands = Glands()
    for side in Side:
        wanted = names.get(side)
        if wanted == LEAVE_OUT:
            continue
        candidates = _called(wanted, structures) if wanted else [one for one in structures if one.side is side]
        if wanted and not candidates:
            glands.unresolved.append(f'no structure is called "{wanted}" ({side.word}); {inventory(structures)}')
        drawn: list[tuple[Structure, sitk.Image]] = []
        for structure in candidates:
            mask = structure.mask()
            voxels = sitk.GetArrayViewFromImage(mask)
            if voxels.max() and not any(np.array_equal(voxels, sitk.GetArrayViewFromImage(seen)) for _, seen in drawn):
                drawn.append((structure, mask))
        if len(drawn) == 1:
            glands.names[side], glands.masks[side] = drawn[0][0].name, drawn[0][1]
        elif drawn:
            distinct = len({one.name for one, _ in drawn}) == len(drawn)
            choices = [one.name if distinct else f"{one.file.name}:{one.name}" for one, _ in drawn]
            glands.unresolved.append(
                f"{len(drawn)} structures may be the {side.word} gland ({', '.join(choices)}), so none is used; "
                f'choose with a line such as "{side.word} = {choices[0]}" in {NAMES_FILE}'
            )
        elif candidates:
            glands.empty.append(f'the {side.word} gland "{candidates[0].name}" is empty or lies outside the scan')
    return glands


def inventory(structures: Sequence[Structure]) -> str:
    names = list(dict.fromkeys(structure.name for structure in structures))
    return f"the structures are {', '.join(names)}" if names else "there are no structures"


def _called(wanted: str, structures: Sequence[Structure]) -> list[Structure]:
    """Letter case matters only where it tells two structures apart."""
    exact = [one for one in structures if one.name == wanted]
    return exact or [one for one in structures if wanted.casefold() in one.spellings()]
