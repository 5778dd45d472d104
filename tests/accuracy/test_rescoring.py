import pytest

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.ctc import likeliest
from ocr_eval_mcp.recognition.rescoring import rescored
from ocr_eval_mcp.text.lexicon import Lexicon
from tests.accuracy.test_lattice import BLANK, lattice_of


def word_of(*frames, language="en"):
    lattice = lattice_of(*frames)
    word = Word(next(iter(likeliest(lattice))), Box(0, 0, 70, 10), 1.0, lattice=lattice)
    return rescored(Line((word,)), Lexicon([language]))


@pytest.mark.parametrize(
    ("frames", "text"),
    [
        ([*"wat", {"c": 0.6, "e": 0.4}, "r"], "water"),
        (["4", {"O": 0.6, "0": 0.4}, "7"], "407"),
        ([*"sa", {"1": 0.6, "l": 0.4}, "t"], "salt"),
        ([*"ho", {"U": 0.6, "u": 0.4}, *"se"], "house"),
    ],
    ids=["word", "number", "digit in a word", "case"],
)
def test_a_near_tie_goes_to_a_word_or_a_number(frames, text):
    assert word_of(*frames).text == text


@pytest.mark.parametrize(
    ("frames", "text"),
    [
        ([*"th", {"c": 0.985, "e": 0.015}], "thc"),
        (["4", {"3": 0.6, "8": 0.4}, "7"], "437"),
        ([*"12", {BLANK: 0.6, " ": 0.4}, *"50"], "1250"),
        ([*"Zb", {"q": 0.6, "g": 0.4}, *"rk"], "Zbqrk"),
    ],
    ids=["clear print", "digits", "space in a number", "unlisted name"],
)
def test_otherwise_the_recogniser_is_not_overruled(frames, text):
    assert word_of(*frames).text == text


@pytest.mark.parametrize(("language", "text"), [("en", "night"), ("de", "nicht")])
def test_the_language_decides(language, text):
    assert word_of(*"ni", {"c": 0.5, "g": 0.5}, *"ht", language=language).text == text


def test_a_rescued_word_stays_doubtful_and_keeps_the_other_reading():
    (word,) = word_of(*"wat", {"c": 0.8, "e": 0.2}, "r").words
    assert word.confidence < 0.5
    assert word.alternatives == ("watcr",)


def test_a_dropped_space_gives_two_words_with_their_own_boxes():
    words = word_of(*"the", {BLANK: 0.6, " ": 0.4}, *"sea").words
    assert [(word.text, word.box) for word in words] == [("the", Box(0, 0, 30, 10)), ("sea", Box(40, 0, 70, 10))]


@pytest.mark.parametrize(("language", "text"), [("cs", "loď"), ("en", "lod'")])
def test_an_apostrophe_is_a_caron_only_in_czech_and_slovak(language, text):
    assert word_of(*"lod'", language=language).text == text


@pytest.mark.parametrize(
    ("frames", "is_sure"),
    [
        ([*"CASH", {BLANK: 0.5, " ": 0.5}, {":": 0.6, ";": 0.4}], True),
        ([*"12.", {BLANK: 0.6, " ": 0.4}, *"50"], True),
        ([*"12", {".": 0.6, BLANK: 0.4}, *"50"], False),
        ([{"-": 0.6, BLANK: 0.4}, *"50"], False),
        (["4", {"3": 0.6, "8": 0.4}, "7"], False),
    ],
    ids=["colon", "space after a point", "point", "minus", "digit"],
)
def test_doubt_about_spaces_and_punctuation_is_none_about_the_letters(frames, is_sure):
    word = word_of(*frames).words[0]
    assert word.confidence < 0.8
    assert (word.letters_confidence > 0.95) == is_sure
