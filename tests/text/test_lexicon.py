import pytest

from ocr_eval_mcp.text.lexicon import Lexicon


@pytest.mark.parametrize(
    ("language", "word"),
    [("tr", "İstanbul"), ("tr", "IŞIK"), ("ro", "ştiinţă"), ("sr", "Београд"), ("ar", "كِتَاب"), ("de", "Straße")],
)
def test_a_word_is_looked_up_in_its_lists_own_form(language, word):
    assert Lexicon([language]).zipf(word) > 3


def test_russian_is_known_in_its_old_spelling_too():
    russian = Lexicon(["ru"])
    assert russian.zipf("лѣтомъ") == russian.zipf("летом") > 3
