"""Reading order on many composed pages, without OCR."""

from functools import cache
from itertools import pairwise
from statistics import mean

import pytest
from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.layout.order import lay_out
from ocr_eval_mcp.layout.rules import find_rules
from tests.layout.composed import Composed

SEEDS = range(80)


@cache
def ordered(seed):
    page = Composed(seed)
    lines, picture, origins = page.page()
    return page, [
        origins[word] for line in lay_out(lines, lambda: find_rules(picture, lines))[0] for word in line.words
    ]


def misplaced(seed):
    """The share of the body's words that are out of order."""
    page, words = ordered(seed)
    numbers = {word: at for at, word in enumerate(page.body)}
    return Levenshtein.normalized_distance([numbers[word] for word in words if word in numbers], range(len(numbers)))


@pytest.mark.parametrize("feature", ["merged lines", "rule across", "rules down", "across a gutter", "inset", "table"])
def test_pages_of_each_kind_are_in_order(feature):
    shares = [misplaced(seed) for seed in SEEDS if feature in ordered(seed)[0].features]
    assert len(shares) >= 8
    assert mean(shares) < 0.03


def test_every_word_is_given_once():
    for page, words in map(ordered, SEEDS):
        assert sorted(map(id, words)) == sorted(id(word) for part in (page.body, *page.asides) for word in part)


def test_captions_and_side_bars_seldom_break_into_a_sentence():
    def is_broken(page, words):
        body = set(page.body)
        return any(last in body and last.text.isalpha() and word not in body for last, word in pairwise(words))

    assert mean(is_broken(page, words) for page, words in map(ordered, SEEDS) if page.asides) < 0.2
