"""Who a DICOM header says that a patient is: telling people apart, and noticing their names in other text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass

_PLACEHOLDER = re.compile(
    r"(?i)(anon(ym(ous|i[sz]ed?)?)?|de-?id(entified)?|unknown|removed|redacted|none|null|n/?a|no|test|patient|name|id"
    r"|[\W_0x])*"
)
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_RECORD_NUMBER = re.compile(r"\d{5}")
"""An ID with such a run of digits is taken for a hospital's. One without, such as HN01, is a study's code."""
_LONG_NUMBER = re.compile(r"\d{6,}")
_FOUND_ANYWHERE = 4
"""Shorter names and IDs count only as whole words, since they are parts of too many others."""


def is_placeholder(text: str) -> bool:
    """Whether an ID or name says that it is none. With anything more, as in ANON17, it tells patients apart."""
    return bool(_PLACEHOLDER.fullmatch(text))


@dataclass(frozen=True, repr=False)
class Person:
    id: str
    name: str = ""
    birth_date: str = ""
    sex: str = ""
    issuer: str = ""

    @property
    def traits(self) -> tuple[str, ...]:
        """What two people under one ID may differ in. Each is empty if it is not known."""
        name = "" if is_placeholder(self.name) else "".join(sorted(_words(self.name.partition("=")[0])))
        return name, self.birth_date, self.sex if self.sex in ("F", "M") else "", self.issuer


def identities(people: Sequence[Person], visits: Sequence[Hashable]) -> list[Hashable]:
    """For each scan, a value that it shares only with the same patient's. In doubt, scans are kept apart.

    An ID joins scans unless they contradict each other. Without one it takes a name and birth date, or one visit.
    """
    traits = defaultdict(set)
    for person in people:
        traits[person.id].add(person.traits)
    shared = {key for key, seen in traits.items() if any(len(set(one) - {""}) > 1 for one in zip(*seen, strict=True))}

    def identity(person: Person, visit: Hashable) -> Hashable:
        if not is_placeholder(person.id) and person.id not in shared:
            return person.id
        name, birth_date, *_ = person.traits
        is_known = name and (birth_date or not is_placeholder(person.id))
        return person.id, person.traits, None if is_known else visit

    return list(map(identity, people, visits))


class Giveaways:
    """The words that would give some people away. With `codes`, short IDs such as a study's count too."""

    def __init__(self, people: Collection[Person], numbers: Iterable[str] = (), *, codes: bool = True) -> None:
        texts = set(numbers)
        for person in people:
            texts |= {person.id, person.birth_date, *re.findall(r"\d{5,}", person.id)}
            parts = [person.name] if re.search(r"\d", person.name) else []
            texts |= {*parts, *(word for word in re.split(r"[\W_]+", person.name) if len(word) > 1)}
        if not codes:
            ids = {person.id for person in people}
            texts = {text for text in texts if _RECORD_NUMBER.search(text) or (text.isalpha() and text not in ids)}
        spellings = {one for text in texts if not is_placeholder(text) for one in (text, _spelled_out(text))}
        self._words = {"".join(_words(text)) for text in spellings} - {""}
        self._lengths = {len(word) for word in self._words if len(word) >= _FOUND_ANYWHERE}

    def are_in(self, text: str) -> bool:
        words = _words(text)
        joined = "".join(words)
        parts = (joined[start : start + length] for length in self._lengths for start in range(len(joined)))
        runs = re.findall(r"[^\W\d]{2,}|\d{3,}", " ".join(words))
        return not self._words.isdisjoint([joined, *words, *runs, *(one for one in parts if len(one) in self._lengths)])

    def hidden_in(self, text: str) -> str:
        """The text with a star for each of the words, and for any long number. Only a star, if that is not enough."""
        text = re.sub(r"[^\W_]+", lambda word: "*" if self.are_in(word[0]) else word[0], text)
        text = _LONG_NUMBER.sub("*", text)
        return "*" if self.are_in(text) else text


def _spelled_out(text: str) -> str:
    return text.lower().translate(_SPELLED_OUT)


def _words(text: str) -> list[str]:
    """In lower case, without accents."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", plain.casefold())
