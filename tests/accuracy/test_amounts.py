import pytest

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.ctc import likeliest
from ocr_eval_mcp.recognition.proofing.amounts import with_amounts
from ocr_eval_mcp.recognition.proofing.currency import with_currency_signs
from tests.accuracy.test_lattice import BLANK, lattice_of

AMOUNTS = ("12.50", "3.99", "104.00")


def line_of(*words, row=9):
    """Words, each a text or its frames, that end at the right edge of a column."""
    built, right = [], 300
    for frames in reversed(words):
        lattice = lattice_of(*(label for frame in frames for label in (frame, BLANK)))
        text, confidence = next(iter(likeliest(lattice).items()))
        box = Box(right - 10 * len(text), 30 * row, right, 30 * row + 20)
        built.insert(0, Word(text, box, confidence, lattice=lattice))
        right = box.x0 - 6
    return Line(tuple(built))


def under(column, *words):
    return with_amounts([*(line_of(text, row=row) for row, text in enumerate(column)), line_of(*words)])[-1]


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["64.", "15"], "64.15"),
        (["47", "80"], "47.80"),
        ([["2", {BLANK: 0.8, ".": 0.2}, *"87"]], "2.87"),
        ([[*"RM", {"O": 0.8, "0": 0.2}, *".40"]], "RM0.40"),
        ([[{"l": 0.9, "1": 0.1}, *"000"]], "1000"),
        ([[*"16", {"g": 0.7, "9": 0.3}, {"o": 0.7, "0": 0.3}]], "1690"),
    ],
)
def test_a_worn_amount_follows_its_column(words, text):
    assert under(AMOUNTS, *words).text == text


def test_the_decimal_mark_is_that_of_the_page():
    assert under(("12,50", "3,99", "104,00"), "47", "80").text == "47,80"


def test_an_inferred_mark_leaves_the_amount_doubtful():
    (word,) = under(AMOUNTS, "47", "80").words
    assert word.doubted
    assert word.alternatives == ("47 80",)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (AMOUNTS, ["287"]),
        (AMOUNTS, ["RMO.40"]),
        (AMOUNTS, ["01", "42", "68", "53"]),
        (("120", "399", "104"), ["47", "80"]),
    ],
    ids=["clear number", "clear letter", "telephone number", "no amounts"],
)
def test_clear_print_is_not_made_an_amount(column, words):
    assert under(column, *words).text == " ".join(words)


def test_a_currency_sign_that_lost_to_the_blank_is_put_back():
    (word,) = with_currency_signs(line_of([{BLANK: 0.7, "₹": 0.3}, *"450.00"])).words
    assert word.text == "₹450.00"
    assert word.doubted


def test_a_letter_that_may_be_a_currency_sign_is_kept_and_doubted():
    (word,) = with_currency_signs(line_of("W12,000")).words
    assert word.text == "W12,000"
    assert word.doubted
    assert word.alternatives == ("₩12,000",)
