"""The text in which the user's choices are kept, in Slicer's settings and in a scene.

It holds only what the user changed, so that the rest follows the defaults of a later version.
"""

import json
from collections.abc import Mapping
from typing import Any

FORMAT = 2
# Version 0.1.0 stored every value. These were its defaults, so they are not taken for choices.
_INPUTS_0_1_0 = {"kind": "Built-in model"}
_BATCH_0_1_0 = {"format": "nrrd"}
_SETTINGS_0_1_0 = {
    **{"method": "fusion", "feature": ["entropy"], "alignment": "affine", "grid_mm": 0.0, "cut": 0.0},
    **{"patch": True, "location": True, "patch_mm": 9.0, "patch_depth_mm": 12.5, "vote": "multi-point"},
    **{"feature_weight": 0.3, "location_weight": 1.0, "neighbours": 10, "search": "approximate", "radius_mm": 5.0},
    **{"scenario": "extended", "trees": 12},
}


def changed(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value != defaults.get(name)}


def to_text(inputs: dict[str, Any], batch: dict[str, Any], commissioning: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, "inputs": inputs, "batch": batch, "commissioning": commissioning})


def from_text(text: str) -> tuple[dict[str, Any], ...]:
    """The choices of the inputs, of the batch and of the commissioning."""
    stored = json.loads(text or "{}")
    inputs, batch = stored.get("inputs", {}), stored.get("batch", {})
    if "format" in stored:
        return inputs, batch, stored.get("commissioning", {})
    settings = changed(inputs.get("settings", {}), _SETTINGS_0_1_0)
    return changed(inputs, _INPUTS_0_1_0) | {"settings": settings}, changed(batch, _BATCH_0_1_0), {}
