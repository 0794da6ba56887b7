import csv
import random

import pytest

from ParotidSegLib.io.structures.names import coded_side, match_side, segment_side
from ParotidSegLib.sides import Side

HELPERS = ["PTV", "-PTV70", "PRV", "opt", "03", "2", "+3mm", "old", "tail", "deep", "sup", "z", "eval", "new", "node"]


def test_names_from_clinics(data):
    with (data / "roi-names.csv").open(encoding="utf-8") as file:
        expected = {row["name"]: row["gland"] for row in csv.DictReader(file)}
    assert {name: side.word if (side := match_side(name)) else "none" for name in expected} == expected


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Parotide_SX", "Parotide_DX"),
        ("Parotide sinistra", "Parotide destra"),
        ("Parótida esquerda", "Parótida direita"),
        ("Parotida E", "Parotida D"),
        ("Glándula parótida izquierda", "Glándula parótida derecha"),
        ("Gl. parotis links", "Gl. parotis rechts"),
        ("Ohrspeicheldruese li.", "Ohrspeicheldruese re."),
        ("Parotis sin", "Parotis dxt"),
        ("Parotid (L)", "Parotid (R)"),
        ("LPAROTID", "RTPAROTID"),
        ("LTParotid", "RParotid"),
        ("parotidglandleft", "parotidglandright"),
        ("Glnd_Parotid_L", "OAR_Parotid_R"),
        ("Parotid/L", "Parotid/R"),
    ],
)
def test_other_spellings(left, right):
    assert (match_side(left), match_side(right)) == (Side.LEFT, Side.RIGHT)


@pytest.mark.parametrize(
    "name",
    ["", "L", "Parotid", "Parotid_L+R", "Parotid_L_R", "Parotid_LR", "Parotid_D", "Parotid_S", "ParotidS", "Parotid_L2",
     "zParotid_L", "Parotid_Ipsi", "Parotidectomy_L", "LN_Parotid_L", "Parotid_L+", "Parotid_L 外", "RT_Parotid_L"],
)  # fmt: skip
def test_names_that_are_not_one_whole_gland(name):
    assert match_side(name) is None


@pytest.mark.parametrize("seed", range(10))
def test_any_order_case_and_separator_matches_until_a_helper_word_is_added(seed):
    choose = random.Random(seed)
    for _ in range(100):
        side = choose.choice(list(Side))
        parts = ["parotid", choose.choice([side.word, side.word[0], side.word[0] + "t"])] + [
            "gland"
        ] * choose.randrange(2)
        choose.shuffle(parts)
        case, separator = choose.choice([str.lower, str.upper, str.title]), choose.choice(["_", " ", "-", ".", "  "])
        assert match_side(separator.join(map(case, parts))) is side
        parts.insert(choose.randrange(len(parts) + 1), choose.choice(HELPERS))
        assert match_side(separator.join(map(case, parts))) is None


@pytest.mark.parametrize(
    ("name", "side"),
    [("Segment_1", Side.LEFT), ("Parotid gland", Side.LEFT), ("Parotid_L-PTV", None), ("Parotid_R", None)],
)
def test_terminology_counts_unless_the_name_speaks_against_it(name, side):
    assert coded_side(name, Side.LEFT) is side


@pytest.mark.parametrize(
    "name",
    ["Parotid~_L", "Parotid_L~", "Parotid_L^", "Parotid_L^old", "_Parotid_L", "zParotid_L", "zparotid_l", "Z_Parotid_L",
     "Parotid_PRV_L", "Parotid_L_PRV03", "Parotid_L\uff5e"],
)  # fmt: skip
def test_tg263s_partial_and_helper_structures_are_no_gland_whatever_their_terminology(name):
    assert segment_side(name, "") is segment_side(name, Side.LEFT.terminology) is None
    assert segment_side("Segment_1", Side.LEFT.terminology) is Side.LEFT
