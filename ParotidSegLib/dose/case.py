"""What the glands of one case receive. A dose that cannot be used leaves the case's other results standing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ..errors import ParotidSegError
from ..sides import Side
from ..volume import Volume
from .distribution import Dose, GlandDose


@dataclass(frozen=True)
class CaseDoses:
    glands: dict[Side, GlandDose] = field(default_factory=dict)
    """Empty if there is no dose, or it was refused."""
    notes: tuple[str, ...] = ()
    """About the dose as a whole. They may hold paths, so a report needs `privacy.shareable`."""
    refused: bool = False


def measure_doses(choose: Callable[[], Dose | None], masks: Mapping[Side, Volume]) -> CaseDoses:
    try:
        dose = choose()
    except ParotidSegError as error:
        return CaseDoses(notes=(f"no dose was measured: {error}",), refused=True)
    return CaseDoses({side: dose.of_gland(mask) for side, mask in masks.items()}, dose.notes) if dose else CaseDoses()
