import json
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ocr_eval_mcp.documents.corrections.applying import corrected
from ocr_eval_mcp.documents.corrections.placing import place_of
from ocr_eval_mcp.documents.corrections.store import Correction, CorrectionStore
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.model import Line, Page, Word, lines_of
from tests.support import posix_only

DIGEST = "ab" * 32


def reading(text, zoom=1):
    """Letters of 10 by 20 pixels. A ~ stands for a space that the engine dropped."""
    lines = []
    for row, line in enumerate(text.split("\n")):
        words, column = [], 0
        for word in line.split(" "):
            box = Box(column * 10, row * 30, (column + len(word)) * 10, row * 30 + 20)
            if word:
                words.append(Word(word.replace("~", ""), Box(*(edge * zoom for edge in box)), 0.5))
            column += len(word) + 1
        if words:
            lines.append(Line(tuple(words)))
    return Page("engine", 400 * zoom, 200 * zoom, tuple(lines))


def correction(page, read, text, /, **more):
    line = next(line for line in page.lines if read in line.text)
    places = [place_of(page, word.box) for word in line.words if word.text in read.split()]
    before, _, after = line.text.partition(read)
    facts = {"digest": DIGEST, "path": "a.png", "page": 1, "before": before, "after": after} | more
    return Correction(places=places, read=read, text=text, **facts)


REVIEWED = reading("Tax 6.13\nTOTAL: 36.18 paid\nCash 36.18")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("TOTAL: 36.18 paid", "TOTAL: 36.78 paid"),
        ("TOTAL: 36.78 paid", "TOTAL: 36.78 paid"),
        ("TOTAL: 36 18 paid", "TOTAL: 36.78 paid"),
        ("TOTAL:~36.18 paid", "TOTAL:36.78 paid"),
        ("TOTAL: 36.18~paid", "TOTAL: 36.78paid"),
        ("TOTAL:       paid", "TOTAL: 36.78 paid"),
        ("", "36.78"),
    ],
)
def test_a_correction_reaches_its_place_however_an_engine_cut_the_words(other, expected):
    page = corrected(reading(f"Tax 6.13\n{other}\nCash 36.18", zoom=2), [correction(REVIEWED, "36.18", "36.78")])
    assert page.text == f"Tax 6.13\n{expected}\nCash 36.18"
    assert page.corrections_applied == 1


def test_a_correction_made_on_a_turned_reading_holds_for_one_that_was_not_turned():
    turned = replace(REVIEWED, width=200, height=400, to_shown=Affine(0, -1, 200, 1, 0, 0))
    as_shown = tuple(
        Line(tuple(replace(word, box=turned.to_shown.box(word.box)) for word in line.words)) for line in turned.lines
    )
    page = corrected(Page("other", 200, 400, as_shown), [correction(turned, "36.18", "36.78")])
    assert page.text == "Tax 6.13\nTOTAL: 36.78 paid\nCash 36.18"


@pytest.mark.parametrize(
    ("line", "read", "answer", "expected"),
    [
        ("RM 64. 15 due", "64.", "64.15", "RM 64.15 due"),
        ("RM 64.16 due", "64.16", "RM 64.15 due", "RM 64.15 due"),
        ("Rope 1      1", "Rope 1", "Rope 11", "Rope 11"),
        ("Qty 2       1", "2", "21", "Qty 21 1"),
        ("RM x 64.15", "x", "", "RM 64.15"),
        ("by W on Monday", "W", "Winterbourne", "by Winterbourne on Monday"),
    ],
)
def test_an_answer_that_runs_on_past_its_frame_repeats_nothing(line, read, answer, expected):
    page = reading(line)
    assert corrected(page, [correction(page, read, answer)]).text == expected


def test_a_corrected_line_keeps_the_boxes_of_its_words():
    page = reading("Lamp oi1       7.25")
    (line,) = corrected(page, [correction(page, "Lamp oi1 7.25", "Lamp oil 2 7.25")]).lines
    assert line.text == "Lamp oil 2 7.25"
    assert line.words[-1].box == page.lines[0].words[-1].box
    assert all(word.reviewed for word in line.words)


def test_a_confirmation_is_not_counted_unless_it_changes_the_reading():
    confirmed = [correction(REVIEWED, "6.13", "6.13")]
    assert corrected(REVIEWED, confirmed).corrections_applied == 0
    assert corrected(reading("Tax 6.18"), confirmed).corrections_applied == 1


def test_without_boxes_the_words_around_it_place_a_correction_in_text_and_markdown():
    markdown = "| Cash | 36.18 |\n| TOTAL: | 36.18 paid |"
    page = Page("model", 400, 200, lines_of("Cash 36.18\nTOTAL: 36.18 paid"), markdown=markdown)
    page = corrected(page, [correction(REVIEWED, "36.18", "36.78")])
    assert page.text == "Cash 36.18\nTOTAL: 36.78 paid"
    assert page.markdown == "| Cash | 36.18 |\n| TOTAL: | 36.78 paid |"


@pytest.mark.parametrize("text", ["TOTAL: 36.18 paid\nTOTAL: 36.18 paid", "Something else altogether, 36.18"])
def test_a_correction_that_cannot_be_placed_changes_nothing_and_says_so(text):
    page = corrected(Page("plain", 400, 200, lines_of(text)), [correction(REVIEWED, "36.18", "36.78")])
    assert page.text == text
    assert "could not be placed" in page.warnings[0]


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    def add(number):
        CorrectionStore(tmp_path).add(DIGEST, [correction(REVIEWED, "36.18", "36.78", page=number)])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(1, 25)))
    assert sorted(each.page for each in CorrectionStore(tmp_path).of(DIGEST)) == list(range(1, 25))


@posix_only
def test_the_store_is_private_and_has_a_format(tmp_path):
    store = CorrectionStore(tmp_path / "store")
    store.add(DIGEST, [correction(REVIEWED, "36.18", "36.78")])
    file = store.folder / f"{DIGEST}.json"
    assert stat.S_IMODE(store.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert json.loads(file.read_text())["format"] == 1


@pytest.mark.parametrize(
    ("contents", "said"),
    [
        ('{"format": 1, "corr', "damaged.*line 1 column 19"),
        ('{"format": "1"}', "damaged: format"),
        ('{"format": 2}', "newer"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_never_replaced(tmp_path, contents, said):
    file = tmp_path / f"{DIGEST}.json"
    file.write_text(contents)
    with pytest.raises(OcrError, match=said):
        CorrectionStore(tmp_path).add(DIGEST, [correction(REVIEWED, "36.18", "36.78")])
    assert file.read_text() == contents


def test_a_file_that_an_editor_saved_with_a_byte_order_mark_is_read(tmp_path):
    store, file = CorrectionStore(tmp_path), tmp_path / f"{DIGEST}.json"
    store.add(DIGEST, [correction(REVIEWED, "36.18", "€36.78")])
    file.write_text(file.read_text("utf-8"), "utf-8-sig")
    assert [each.text for each in store.of(DIGEST)] == ["€36.78"]
