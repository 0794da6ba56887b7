"""The two glands: their label values, names, colours and terminology."""

from enum import IntEnum


class Side(IntEnum):
    """The patient's side. The value is the gland's label in every label map."""

    LEFT = 1
    RIGHT = 2

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def other(self) -> "Side":
        return Side(3 - self)

    @property
    def structure_name(self) -> str:
        """The TG-263 name."""
        return f"Parotid_{self.name[0]}"

    @property
    def colour(self) -> tuple[int, int, int]:
        """RGB. Blue and orange stay apart for colour-blind readers."""
        return (64, 176, 255) if self is Side.LEFT else (255, 160, 32)

    @property
    def snomed_code(self) -> str:
        """The laterality modifier of `PAROTID_SNOMED_CODE`."""
        return "7771000" if self is Side.LEFT else "24028007"

    @property
    def terminology(self) -> str:
        """The value of Slicer's TerminologyEntry segment tag."""
        return (
            "Segmentation category and type - DICOM master list~SCT^123037004^Anatomical Structure"
            f"~SCT^{PAROTID_SNOMED_CODE}^Parotid gland~SCT^{self.snomed_code}^{self.name.title()}"
            "~Anatomic codes - DICOM master list~^^~^^"
        )


PAROTID_SNOMED_CODE = "45289007"
