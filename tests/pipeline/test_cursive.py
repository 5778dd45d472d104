from ocr_eval_mcp.model import Line, Page, Word
from ocr_eval_mcp.pipeline.cursive import GUESSED, with_cursive_russian

# How a Latin recogniser sees "Утром погода стала хорошей, и мы снова пошли на работу около 7 часов".
SHAPES = "Ympom nozoga cmana xopoweu, u mbi cnoba nomnu na paoomy okono 7 racob"


def unsure_page(text):
    return Page("rapidocr", 1, 1, (Line(tuple(Word(word, confidence=0.4) for word in text.split())),), lang="en")


def test_cursive_russian_is_not_left_as_latin_junk():
    page = with_cursive_russian(unsure_page(SHAPES))
    assert {"Утром", "погода", "стала", "работу", "около", "7", "часов"} <= set(page.text.split())
    assert (page.lang, page.warnings) == ("ru", (GUESSED,))
    assert all(word.doubted for word in page.words)


def test_a_latin_hand_stays_latin():
    page = unsure_page("Tbe weatber tunred fair on Monday monring, and we wemt back to our work abovt 7 o'clock")
    assert with_cursive_russian(page) == page
