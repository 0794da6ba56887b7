"""Telling from a structure's name whether it is a whole parotid gland, and which.

A name matches when every word in it is known: the gland, one side, and words that add nothing. Any other word
(PTV, opt, tail, a number) may mark a helper structure, so it prevents the match, as do TG-263's marking signs.
"""

import re
import unicodedata

from ...sides import PAROTID_SNOMED_CODE, Side

_GLAND = (
    r"parotid(?:ea|e|a)?|parotis|paroti|parot|partoid|paratoid|parotd|prtd|ohrspeicheldr(?:u|ue)se|oorspeekselklier"
    r"|przyusznica"
)
_FILLER = r"glands?|glande|glandula|ghiandola|glnd|gld|gl|salivary|oar|mask|label|seg|segmentation|roi|struct"
_SIDES = {
    Side.LEFT: r"left|lft|lt|l|links|linke|linker|li|gauche|gche|izquierd[ao]|izq|izda|sinistr[ao]|sinister|sin|sx|sn"
    r"|esquerd[ao]|esq|lewa|venstre|vanster",
    Side.RIGHT: r"right|rght|rgt|rt|r|rechts|rechte|rechter|re|droite?|drt|dte|dt|derech[ao]|der|dcha|destr[ao]|dextra"
    r"|dexter|dex|dxt|dx|direit[ao]|dir|prawa|hoger",
}
_INITIALS = {
    "parotide": {"g": Side.LEFT, "s": Side.LEFT, "d": Side.RIGHT},
    "parotida": {"i": Side.LEFT, "e": Side.LEFT, "d": Side.RIGHT},
}
"""These letters are sides only in their own language: in English D may be deep, G gland and S superficial."""
_RUN_TOGETHER = re.compile(
    r"(left|right|lt|rt|l|r)?(parotid|parotis)(?:gland)?(left|right|lt|rt|l|r|links|rechts|li|re)?(?:gland)?"
)
_HELPER = re.compile(
    r"[pcgi]tv\w*|prv|opti?|optim\w*|avoid\w*|old|copy|tail|sub|ant|post|deep|sup|superficial|lobe|stem|dummy|ring|crop"
    r"|cropped|overlap|minus|margin|exp|mm|cm|out|outside|in|help\w*|temp|tmp|test|eval|z+|x+"
    r"|z+paro\w*|part|partial|prv\w+|ev"
)
_MARKED = re.compile(r"[~^+&<>%!?*#]|^\s*_")
"""TG-263 marks a partial structure with ~, a custom one with ^ and a helper with a leading _. The rest are algebra."""
_PAROTID_CODES = (PAROTID_SNOMED_CODE, "T-61100")
_SIDE_CODES = {side.snomed_code: side for side in Side} | {"G-A101": Side.LEFT, "G-A100": Side.RIGHT}
"""SNOMED CT codes, and the SNOMED RT codes of older files."""


def words(name: str) -> list[str]:
    """Lower-case runs of letters or digits, without accents, split where camel case joins them."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    return re.findall(r"[^\W\d_]+|\d+", spaced.lower())


def mentions_gland(name: str) -> bool:
    return re.search(_GLAND, "".join(words(name))) is not None


def match_side(name: str) -> Side | None:
    """The gland that a name stands for, or None if it may be anything else."""
    if _is_marked(name):
        return None
    parts: list[str] = []
    for word in words(name):
        joined = _RUN_TOGETHER.fullmatch(word)
        parts += [part for part in joined.groups() if part] if joined else [word]
    glands = [part for part in parts if re.fullmatch(_GLAND, part)]
    rest = [part for part in parts if part not in glands and not re.fullmatch(_FILLER, part)]
    if len(glands) != 1 or len(rest) != 1:
        return None
    spelt = (side for side, pattern in _SIDES.items() if re.fullmatch(pattern, rest[0]))
    return next(spelt, _INITIALS.get(glands[0], {}).get(rest[0]))


def coded_side(name: str, coded: Side | None) -> Side | None:
    """The gland of a segment that has a name and perhaps the parotid's terminology.

    A copy of a gland keeps its terminology, so that does not count for a helper, nor against the name.
    """
    named = match_side(name)
    if named or not coded:
        return named if coded in (None, named) else None
    return None if is_helper(name) else coded


def is_helper(name: str) -> bool:
    """Whether a name says that its structure is a part, or is derived from an organ."""
    return _is_marked(name) or any(_HELPER.fullmatch(word) for word in words(name))


def resembles(name: str, side: Side) -> bool:
    """Whether a name has the gland and that side in it, whatever else it has."""
    return mentions_gland(name) and any(re.fullmatch(_SIDES[side], word) for word in words(name))


def side_of_codes(structure_code: str, side_code: str) -> Side | None:
    return _SIDE_CODES.get(side_code) if structure_code in _PAROTID_CODES else None


def segment_side(name: str, terminology: str) -> Side | None:
    """The gland that a Slicer segment is, given the value of its TerminologyEntry tag."""
    entry = re.match(r"[^~]*~[^~]*~[^^]*\^([^^]*)\^[^~]*~[^^]*\^([^^]*)\^", terminology)
    return coded_side(name, side_of_codes(entry[1], entry[2]) if entry else None)


def folded(name: str) -> str:
    """For comparing names regardless of letter case and of how accents are stored, which differs on macOS."""
    return unicodedata.normalize("NFC", name).casefold()


def _is_marked(name: str) -> bool:
    return _MARKED.search(unicodedata.normalize("NFKC", name)) is not None
