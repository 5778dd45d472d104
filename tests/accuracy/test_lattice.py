import math
from collections import Counter
from itertools import groupby, product

import pytest

from ocr_eval_mcp.recognition.ctc import BLANK, FIRST_CODE, FRAME_BREAK, STEPS_PER_NAT, likeliest, log_likelihood

UNSURE = [{"a": 0.6, "o": 0.3, BLANK: 0.1}, {"a": 0.3, BLANK: 0.7}, {"a": 0.2, "l": 0.8}]


def lattice_of(*frames):
    """Each frame is a sure character, or the probability of each."""

    def packed(frame):
        chances = {frame: 1.0} if isinstance(frame, str) else frame
        return "".join(char + chr(FIRST_CODE - round(STEPS_PER_NAT * math.log(each))) for char, each in chances.items())

    return FRAME_BREAK.join(map(packed, frames))


def by_enumeration(frames):
    """CTC by its definition: every path, with repeats merged and then blanks dropped."""
    texts = Counter()
    for path in product(*(frame.items() for frame in frames)):
        text = "".join(char for char, _ in groupby(char for char, _ in path)).replace(BLANK, "")
        texts[text] += math.prod(chance for _, chance in path)
    return texts


@pytest.mark.parametrize(("text", "chance"), by_enumeration(UNSURE).items())
def test_the_likelihood_is_the_sum_over_all_paths(text, chance):
    # A stored score is rounded by up to 0.05 nats a frame.
    assert log_likelihood(lattice_of(*UNSURE), text) == pytest.approx(math.log(chance), abs=0.15)


def test_the_beam_search_finds_every_text_best_first():
    found = likeliest(lattice_of(*UNSURE))
    assert found == pytest.approx(dict(by_enumeration(UNSURE)), rel=0.15)
    assert list(found)[:2] == ["al", "ol"]


def test_a_double_letter_needs_a_blank_between():
    held, parted = lattice_of("l", "l"), lattice_of("l", BLANK, "l")
    assert list(likeliest(held)) == ["l"]
    assert list(likeliest(parted)) == ["ll"]
    assert log_likelihood(held, "l") > log_likelihood(held, "ll") + 5
    assert log_likelihood(parted, "ll") > log_likelihood(parted, "l") + 5


def test_each_letter_that_was_not_seen_costs_more():
    lattice = lattice_of(*"salt")
    exact, one_wrong, two_wrong = (log_likelihood(lattice, text) for text in ("salt", "silt", "silk"))
    assert exact == pytest.approx(0, abs=0.01)
    assert exact - 5 > one_wrong > two_wrong + 5


def test_a_long_line_does_not_underflow():
    lattice = lattice_of(*({char: math.exp(-4)} for char in "ab" * 100))
    assert log_likelihood(lattice, "ab" * 100) == pytest.approx(-800, abs=5)


def test_the_beam_keeps_the_best_text_of_many():
    lattice = lattice_of(*({char: 0.7, char.upper(): 0.3} for char in "lighthouse"))
    assert next(iter(likeliest(lattice))) == "lighthouse"
