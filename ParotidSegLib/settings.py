"""The training settings, defined once for the library, the command and the panel. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .errors import ParotidSegError

METHODS = ("fusion", "nlm", "forest")
FEATURES = (
    *("entropy", "multiscale", "mean", "median", "variance", "sobel", "gaussian", "laplacian"),
    *("gabor", "hog", "mpb", "lbp", "lbp-top", "haar"),
)
NO_FEATURE = "none"
BEFORE_IT_EXISTED: dict[str, Any] = {"radius_voxels": 0, "pretrained": False}
"""For each setting added since 0.1.0, the value that does what files without it meant. Never change an entry."""


@dataclass(frozen=True)
class Option:
    """One setting, as a user interface needs it. The type of `default` is the type of the value."""

    name: str
    default: Any
    label: str
    help: str
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    methods: tuple[str, ...] = METHODS

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> None:
        kind = type(self.default)
        if not (isinstance(value, kind) or (kind is float and type(value) is int)):
            raise ParotidSegError(f"{self.name} must be of type {kind.__name__}, not {value!r}")
        for item in value if isinstance(value, tuple) else (value,):
            if self.choices and item not in self.choices:
                raise ParotidSegError(f"{self.name} must be one of {', '.join(self.choices)}, not {item!r}")
        if self.bounds and not self.bounds[0] <= value <= self.bounds[1]:
            raise ParotidSegError(f"{self.name} must be from {self.bounds[0]:g} to {self.bounds[1]:g}, not {value}")


def _setting(default: Any, label: str, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"label": label, "help": help, **more})


_NLM = ("nlm",)
_DESCRIPTOR = ("fusion", "nlm")
_FOREST = ("forest",)


@dataclass(frozen=True)
class Settings:
    """How a model is trained. Each help text says whether the default is a paper's or ours."""

    method: str = _setting(
        "fusion",
        "Method",
        "fusion is the most accurate; nlm is Wachinger's non-local means; forest is Fritscher's patch forest.",
        choices=METHODS,
    )
    feature: tuple[str, ...] = _setting(
        ("entropy",),
        "Feature",
        "Image features in the descriptor, one or several. The default is the paper's best.",
        choices=(*FEATURES, NO_FEATURE),
        methods=_DESCRIPTOR,
    )
    alignment: str = _setting(
        "affine",
        "Alignment",
        "How each side is fitted to the template: affine (ours) or rigid by mutual information (Fritscher's).",
        choices=("affine", "rigid-mi"),
    )
    grid_mm: float = _setting(
        0.0,
        "Working grid (mm)",
        "In-plane voxel size to work at. 0 means 2.5 for fusion, and otherwise the atlas's, within 1 to 2.5 (ours).",
        bounds=(0, 5),
    )
    patch: bool = _setting(True, "Patch block", "Put the intensity patch in the descriptor (paper).", methods=_NLM)
    location: bool = _setting(True, "Location block", "Put the position in the descriptor (paper).", methods=_NLM)
    patch_mm: float = _setting(
        9.0, "Patch width (mm)", "In-plane size of a patch (paper: 9 voxels of 1 mm).", bounds=(1, 30), methods=_NLM
    )
    patch_depth_mm: float = _setting(
        12.5, "Patch depth (mm)", "Size of a patch across slices (paper: 5 of 2.5 mm).", bounds=(1, 30), methods=_NLM
    )
    feature_weight: float = _setting(
        0.3, "Feature weight f", "Weight of the features in equation 5 (ours).", bounds=(0, 100), methods=_DESCRIPTOR
    )
    location_weight: float = _setting(
        1.0, "Location weight l", "Weight of the position in equation 5 (ours).", bounds=(0, 100), methods=_DESCRIPTOR
    )
    neighbours: int = _setting(
        10, "Neighbours k", "Atlas patches that vote at each voxel (paper).", bounds=(1, 200), methods=_DESCRIPTOR
    )
    search: str = _setting(
        "approximate",
        "Search",
        "Neighbour search: approximate (paper), full, or bounded by the radius.",
        choices=("approximate", "full", "bounded"),
        methods=_NLM,
    )
    radius_mm: float = _setting(
        5.0, "Search radius (mm)", "Radius of the bounded search (ours).", bounds=(1, 50), methods=_NLM
    )
    radius_voxels: int = _setting(
        0,
        "Search radius (voxels)",
        "Radius of the bounded search in working voxels (paper: 5). 0 leaves it to the radius in mm.",
        bounds=(0, 20),
        methods=_NLM,
    )
    vote: str = _setting(
        "multi-point",
        "Vote",
        "A neighbour votes with its whole label patch (paper) or with its centre alone.",
        choices=("multi-point", "point-wise"),
        methods=_NLM,
    )
    scenario: str = _setting(
        "extended",
        "Scenario",
        "I to IV as in the paper; extended (ours) is IV with relative intensity and the mean shape.",
        choices=("extended", "I", "II", "III", "IV"),
        methods=_FOREST,
    )
    trees: int = _setting(12, "Trees", "Trees in each forest (ours).", bounds=(1, 500), methods=_FOREST)
    cut: float = _setting(
        0.0, "Cut", "Probability above which a voxel is gland; 0 leaves it to the method (ours).", bounds=(0, 0.99)
    )
    pretrained: bool = _setting(
        True,
        "Start from the built-in model",
        "Adapt the built-in model's network to the atlas (ours). Off, the contours follow the atlas alone.",
        methods=("fusion",),
    )

    def __post_init__(self) -> None:
        names = self.feature.split(",") if isinstance(self.feature, str) else self.feature
        object.__setattr__(self, "feature", tuple(dict.fromkeys(names)) or (NO_FEATURE,))
        for option in OPTIONS:
            option.check(getattr(self, option.name))
        if self.radius_voxels and self.radius_mm != Settings.radius_mm:
            raise ParotidSegError("give the search radius either in mm or in voxels, not both")
        if NO_FEATURE in self.feature and len(self.feature) > 1:
            raise ParotidSegError(f"the feature {NO_FEATURE!r} cannot be combined with others")
        if 0 < self.grid_mm < 0.5:
            raise ParotidSegError(f"grid_mm must be 0 or at least 0.5, not {self.grid_mm}")
        if self.method == "nlm" and not self.patch and not self.feature_names:
            raise ParotidSegError("the descriptor sees no image: switch the patch on or choose a feature")

    @classmethod
    def stated(cls, values: Mapping[str, Any]) -> "Settings":
        """The settings that a file states. None is ever filled in with today's default."""
        values = {**BEFORE_IT_EXISTED, **values}
        names = [option.name for option in OPTIONS]
        if unknown := [name for name in values if name not in names]:
            raise ParotidSegError(f"it has the setting {unknown[0]}, which needs a newer ParotidSeg")
        if lacking := [name for name in names if name not in values]:
            raise ParotidSegError(f"it lacks the setting {lacking[0]}")
        return cls(**values)

    @property
    def in_effect(self) -> dict[str, Any]:
        """The values that the method uses and no other setting switches off, defaults included."""
        switched_off = {
            "radius_mm": self.search != "bounded" or self.radius_voxels > 0,
            "radius_voxels": self.search != "bounded",
            "location_weight": self.method == "nlm" and not self.location,
            "feature_weight": NO_FEATURE in self.feature,
        }
        used = [option.name for option in OPTIONS if self.method in option.methods]
        return {name: getattr(self, name) for name in used if not switched_off.get(name)}

    @property
    def uses_network(self) -> bool:
        return bool(self.in_effect.get("pretrained"))

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The features that take part in the descriptor."""
        return () if NO_FEATURE in self.feature or not self.feature_weight else self.feature

    @property
    def label(self) -> str:
        """A short name for tables: the method and what differs from its defaults."""
        return " ".join([self.method, *self.to_arguments()[0 if self.method == METHODS[0] else 2 :]])

    def to_arguments(self) -> list[str]:
        """The command's options for the settings that differ from the defaults and are in effect."""
        arguments = []
        for option in OPTIONS:
            value = getattr(self, option.name)
            if value == option.default or option.name not in self.in_effect:
                continue
            if isinstance(value, bool):
                arguments.append(option.flag if value else "--no-" + option.flag[2:])
            else:
                arguments += [option.flag, ",".join(value) if isinstance(value, tuple) else str(value)]
        return arguments


OPTIONS = tuple(Option(item.name, item.default, **item.metadata) for item in fields(Settings))
