"""A model in words, for `describe` and for reports."""

from .model import Model


def facts(model: Model) -> dict[str, str]:
    """By their headings. What the maker has not given is left out."""
    about, atlas = model.about, model.atlas
    found = {
        "Name": about.name,
        "Date": about.date,
        "Note": about.note,
        "Identity": model.identity,
        "Trained on": f"{atlas.glands} glands of {atlas.cases} cases",
        "Network": f"trained on {len(model.network.scan_digests)} OpenKBP patients" if model.network else "",
        "Method": model.settings.label,
        "Cut": f"{model.cut:.3g}",
    }
    return {heading: text for heading, text in found.items() if text}
