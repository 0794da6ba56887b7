"""Taking an image for a dose. It has no header that gives the unit, so its name and its values must."""

import re

import numpy as np

from ..errors import ParotidSegError
from ..io.structures.names import words
from ..volume import Volume
from .distribution import PEAK_GY, Dose

_GY_PER_UNIT = {"gy": 1.0, "cgy": 0.01, "mgy": 0.001}
_UNIT = re.compile(r"(?<![a-z])[cm]?gy(?![a-z])")
_HIGH_PEAK_GY = 95
"""Above one course's hot spot, and below that of a dose in percent."""
_UNCOUNTED = r"(?<!\d )(?<!rapid )(?<!hyper )"
"""`2arc_70Gy`, `7beams`, `35fx` and `RapidArc` describe a plan."""
_SEVERAL = re.compile(rf"\b{_UNCOUNTED}(beam|field|arc|fraction)s\b")
_NO_TOTAL = {
    "relative|rel|percent|pct|normali[sz]ed": "a relative dose",
    rf"beam|{_UNCOUNTED}(field|arc) (?!(\d+ )?([cm] ?)?gy|sum|all)(\d+|[a-z]{{1,3}})": "one beam's dose",
    rf"(per)?fraction|session|(1 |{_UNCOUNTED})fx": "one fraction's dose",
    "eqd|bed|effective": "an effective dose",
    "diff|difference|error|uncertainty": "a difference or an error",
}


def is_mask(values: np.ndarray) -> bool:
    """As the isodose structures are, which planning systems name `Dose 50[Gy]`. One above the peak is empty."""
    peak = values.max()
    if peak == 0:
        return values.dtype.kind != "f"
    return peak in (1, 255) and np.count_nonzero(values) == np.count_nonzero(values == peak)


def why_no_total(name: str) -> str:
    """What an image is, if its name or a folder in it says that it is no plan's total physical dose."""
    parts = re.sub(r"(?<!\d)%", " percent ", name).split("/")
    spaced = " / ".join(" ".join(words(part)) for part in parts)
    if {"total", "sum", "all"}.isdisjoint(words(parts[-1])):
        spaced = _SEVERAL.sub(r"\1 1", spaced)  # What lies in `beams/` is one of them.
    return next((f"named as {what}" for sign, what in _NO_TOTAL.items() if re.search(rf"\b({sign})\b", spaced)), "")


def dose_of_image(volume: Volume, name: str, source: object) -> Dose:
    """`name` may give the unit, as `dose_cGy` does. Without one, values that may be anything but Gy are refused."""
    values = volume.array
    if values.ndim != 3 or min(values.shape) < 2 or values.dtype.kind not in "iuf":
        raise ParotidSegError(f"{source} is not a dose: it is not a 3D image with one number a voxel")
    if what := "a mask" if is_mask(values) else why_no_total(name):
        raise ParotidSegError(f"{source} is {what}; give the plan's total physical dose")
    # A number before the unit is the prescription, as in dose_70Gy, and says nothing of the values.
    units = set(_UNIT.findall(re.sub(r"\d ?[cm]?gy", "", name.lower())))
    peak = Dose(volume).peak_gy
    if len(units) == 1:
        dose = Dose(volume, _GY_PER_UNIT[units.pop()])
        if dose.gy_per_unit != 1 and peak <= PEAK_GY[1]:
            raise ParotidSegError(f"{source} peaks at {peak:.5g}, too low for the unit in its name; check that unit")
        return dose.checked(source)
    if not PEAK_GY[0] <= peak <= PEAK_GY[1]:
        raise ParotidSegError(
            f"{source} peaks at {peak:.5g}, unlike a plan's total in Gy; "
            "if it is the total, end its name with the unit: _Gy, _cGy or _mGy"
        )
    doubt = f"the dose image peaks at {peak:.0f} and was read as Gy; check that it is not in percent"
    return Dose(volume, notes=(doubt,) if peak > _HIGH_PEAK_GY else ())
