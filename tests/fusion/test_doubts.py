import pytest

from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.model import Line, Page, Word
from ocr_eval_mcp.tools.common.results import page_result


def page_of(*words):
    return Page("rapidocr", 1, 1, (Line(words),))


@pytest.mark.parametrize(
    ("word", "is_doubtful"),
    [
        (Word("CASH", confidence=0.4, harmless_doubt=0.55), False),
        (Word("CASH", confidence=0.4), True),
        (Word("00", confidence=0.94), False),
        (Word("68", confidence=0.94), True),
        (Word("86.00", confidence=0.8), False),
        (Word("86.00", confidence=0.6), True),
        (Word("86.50", confidence=0.8), True),
        (Word("4300", confidence=0.4, harmless_doubt=0.6), True),
    ],
)
def test_which_words_are_doubtful_beside_a_clear_amount(word, is_doubtful):
    assert doubtful_words(page_of(Word("86.00", confidence=1.0), word)) == ([word] if is_doubtful else [])


def test_a_brief_result_has_no_bookkeeping_and_context_where_it_is_needed():
    unsure = [Word("2", confidence=0.6), Word("6.38", confidence=0.7, alternatives=("6,38", "8.38"))]
    page = page_of(Word("Hooks"), *unsure)
    result = page_result(1, page, "text", page.lines, page.text)
    assert [doubt.context for doubt in result.doubtful] == ["Hooks 2", "Hooks 2 6.38"]
    assert result.in_brief().model_dump() == {
        "page": 1,
        "ok": True,
        "text": "Hooks 2 6.38",
        "source": "ocr",
        "warnings": [],
        "doubtful": [{"text": "2", "context": "Hooks 2"}, {"text": "6.38", "alternatives": ["8.38"]}],
    }
