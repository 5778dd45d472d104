"""Signs, boxes and raised digits, through the server, on clean pages and on worn ones."""

import pytest

from tests.accuracy import marks
from tests.support import needs_tesseract

EXPECTED = {
    "accounts": ["Wages - 712.40", "Interest 3.15", "Postage - 18.00"],
    "cells": ["North + -", "South - •", "Basin ✓ +"],
    "check_boxes": ["☒ Tide tables", "☐ Charts", "☒ Invoices"],
    "comb": ["Account number 40718265"],
    "raised": ["$24⁹⁵ today", "10⁸ cells", "10⁹/L", "1987⁴"],
    "fractions": ["¾ cup", "2¼ hours"],
    "leaders": ["Preface 3", "The old wall 17", "Lamps 120"],
    "letter_spaced": ["HARBOUR NOTICE"],
    "upside_down_block": ["Please return this slip with 42.10", "Customer number 5527", "9861"],
}
WEAR = pytest.mark.parametrize("draw", [marks.clean, marks.worn])


def missing(page, kind):
    text = " ".join(page["text"].split())
    return [each for each in EXPECTED[kind] if each not in text]


def doubtful(page):
    return [word["text"] for word in page.get("doubtful", [])]


@WEAR
@pytest.mark.parametrize("kind", EXPECTED)
def test_marks_are_read(read, kind, draw):
    page = read(draw(getattr(marks, kind)()))
    assert missing(page, kind) == [], page["text"]


@needs_tesseract()
@pytest.mark.parametrize("kind", EXPECTED)
def test_consensus_keeps_them(read, kind):
    page = read(marks.clean(getattr(marks, kind)()), engine="consensus")
    assert missing(page, kind) == [], page["text"]


@pytest.mark.parametrize("engine", ["auto", pytest.param("consensus", marks=needs_tesseract())])
@WEAR
def test_a_struck_out_amount_is_doubtful(read, draw, engine):
    page = read(draw(marks.struck()), engine=engine)
    assert "74.50 61.00" in page["text"]
    assert "74.50" in doubtful(page)


@WEAR
def test_rows_of_asterisks_give_no_chinese(read, draw):
    page = read(draw(marks.rules()))
    assert page["text"].isascii()
    assert "Please keep this slip" in page["text"]


@WEAR
def test_a_number_cropped_with_no_margin(read, draw):
    assert read(marks.tight_crop(draw))["text"] == "70319"


@WEAR
def test_clear_print_that_only_resembles_marks_is_left_alone(read, draw):
    lines = ["It cost $1299 in 2017, at 20% off.", "DOOR 0 OF 80 HOLDS 10 BOXES", "Choose among A B C D today"]
    assert read(draw(marks.page_of(lines)))["text"].splitlines() == lines


def test_a_scratch_in_the_margin_does_not_pass_for_a_minus(read):
    page = marks.page_of(["The ferry leaves at nine", "and returns before dusk."])
    page.draw_line((260, 21.5), (265, 21.5), width=0.8)
    result = read(marks.clean(page))
    assert result["text"].count("-") == doubtful(result).count("-")
