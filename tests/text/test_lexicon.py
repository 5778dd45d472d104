import pytest

from ocr_eval_mcp.text.lexicon import Lexicon


@pytest.mark.parametrize(
    ("language", "word"),
    [("tr", "İstanbul"), ("tr", "IŞIK"), ("ro", "ştiinţă"), ("sr", "Београд"), ("ar", "كِتَاب"), ("de", "Straße")],
)
def test_a_word_is_looked_up_in_its_lists_own_form(language, word):
    assert Lexicon([language]).zipf(word) > 3
