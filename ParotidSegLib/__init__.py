"""Outline the parotid glands on head-and-neck planning CT.

The names below are imported on first use, so that Slicer and `parotidseg --help` start without numpy.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_MODULE_OF = {
    "Cancelled": "errors",
    "ParotidSegError": "errors",
    "Settings": "settings",
    "Side": "sides",
    "read_scan": "io.scan",
    "write_labels": "io.labels",
    "load_model": "model",
    "check_atlas": "atlas.cases",
    "train": "atlas.training",
    "segment": "segmentation",
    "run_batch": "batch.run",
    "read_dose": "dose.choice",
    "measure": "measuring",
    "write_measures": "measuring",
    "evaluate": "evaluation.scoring",
    "cross_validate": "evaluation.cross_validation",
    "write_report": "evaluation.report",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
