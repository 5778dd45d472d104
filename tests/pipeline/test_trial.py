"""Pages and words that the built-in recogniser cannot read, and who then reads them."""

import shutil
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageFilter

from fixtures import drawing
from ocr_eval_mcp.engines.tesseract.letters import restored
from ocr_eval_mcp.model import Line, Word
from tests.pipeline.scripts import lines_of, scan_of
from tests.support import CheckedClient, assert_reads, needs_tesseract, output_of

ENGLISH = ["The harbour office opens at seven on weekdays.", "Boats longer than twelve metres need a permit."]
MIXED = {
    "vie": "The buyer is Nguyễn Thị Hương of Đà Nẵng.",
    "rus": "The ship Северная Звезда arrived on Monday.",
    "ell": "The word θάλασσα means the open sea.",
    "ara": "The sign says مكتب الميناء above the door.",
}
SHORT = {"ara": "مكتب الميناء مغلق", "tha": "ห้ามสูบบุหรี่ในอาคาร", "hin": "कार्यालय आज बंद है"}
BLACKLETTER = Path("/usr/share/fonts/truetype/blankenburg/Blankenburg_UNZ1A.ttf")
GERMAN = [
    "Der Wind kam von Weſten, und die Fiſcher blieben",
    "zu Hauſe. Sie ſaßen am Ofen und ſprachen leiſe",
    "von der langen Reiſe, die ſie im Sommer machen",
    "wollten. Keiner wußte, ob das kleine Boot ſtark",
    "genug ſein würde, aber alle waren voller Hoffnung.",
]
needs_blackletter = pytest.mark.skipif(not BLACKLETTER.exists(), reason="needs the package fonts-blankenburg")


def worn(picture):
    small = picture.rotate(0.7, Image.BICUBIC, fillcolor=255).resize((picture.width * 3 // 4, picture.height * 3 // 4))
    faded = 0.75 * np.asarray(small.filter(ImageFilter.GaussianBlur(0.6))) + 40
    return Image.fromarray(np.random.default_rng(0).normal(faded, 6).clip(0, 255).astype(np.uint8))


def fraktur_page():
    page = drawing.new_pdf(380, 150)[0]
    writer = pymupdf.TextWriter(page.rect)
    for number, line in enumerate(GERMAN):
        writer.append((20, 30 + 22 * number), line, font=pymupdf.Font(fontfile=str(BLACKLETTER)), fontsize=14)
    writer.write_text(page)
    return drawing.scan(page)


@pytest.fixture(scope="module")
def server_without_packs(shared_settings, tmp_path_factory):
    installed, own = Path(output_of("tesseract", "--list-langs").split('"')[1]), tmp_path_factory.mktemp("tessdata")
    for pack in ("eng", "osd"):
        shutil.copy(installed / f"{pack}.traineddata", own)
    with CheckedClient(TESSDATA_PREFIX=own, **shared_settings) as client:
        yield client


@needs_tesseract("vi", "ru", "el", "ar")
@pytest.mark.parametrize("pack", MIXED)
def test_a_few_words_in_another_script_are_read(read, pack):
    lines = [ENGLISH[0], MIXED[pack], ENGLISH[1]]
    page = read(worn(scan_of(lines)), "page.jpg", {"quality": 50})
    assert page["text"].split() == " ".join(lines).split()
    assert page["warnings"] == []


@needs_tesseract("vi", "ru")
@pytest.mark.parametrize("pack", ["vie", "rus"])
def test_a_consensus_keeps_a_few_foreign_words(read, pack):
    lines = [*(line[:50].rpartition(" ")[0] for line in drawing.PROSE[:8]), MIXED[pack]]
    page = read(scan_of(lines), engine="consensus")
    assert page["text"].splitlines()[-1] == MIXED[pack]
    assert page["warnings"] == []


@needs_tesseract("vi")
def test_a_named_engine_doubts_the_words_that_it_has_no_letters_for(read):
    page = read(scan_of([*ENGLISH, MIXED["vie"]]), engine="rapidocr")
    assert "engine=auto" in page["warnings"][0]
    assert any(word["text"].startswith("Nguy") for word in page["doubtful"])


@needs_tesseract("ru")
def test_latin_words_on_a_russian_page_are_read(read):
    lines = [*lines_of("ru"), "Оплата через PayPal, адрес sales@example.com"]
    assert read(scan_of(lines))["text"].splitlines() == lines


@needs_tesseract("ar", "th", "hi")
@pytest.mark.parametrize("pack", SHORT)
def test_one_short_line_finds_its_pack(read, pack):
    page = read(worn(scan_of([SHORT[pack]])), "page.jpg", {"quality": 50})
    assert page["text"] == SHORT[pack]


@needs_tesseract()
@needs_blackletter
def test_the_one_missing_pack_is_named(server_without_packs, tmp_path):
    pages = [(pack, scan_of([line])) for pack, line in SHORT.items()]
    pages += [(pack, scan_of([*ENGLISH, line])) for pack, line in MIXED.items()]
    for pack, picture in [*pages, ("frk", fraktur_page())]:
        picture.save(tmp_path / "page.png")
        [warning] = server_without_packs.call("ocr_image", path=tmp_path / "page.png")["warnings"]
        assert f"pack '{pack}'" in warning


@needs_tesseract()
def test_rules_and_charts_bring_no_advice(server_without_packs, tmp_path):
    picture = scan_of([ENGLISH[0], "- " * 30, "|" * 70, "/\\" * 35, ENGLISH[1], "", "", "", "", ""])
    pen, sizes = ImageDraw.Draw(picture), np.random.default_rng(1)
    for x in range(80, 560, 12):
        pen.rectangle((x, 640 - sizes.integers(15, 60), x + 7, 640), 0)
    for x in range(640, 1100, 9):
        pen.rectangle((x, 590, x + sizes.integers(1, 6), 640), 0)
    pen.line([(x, 720 + sizes.integers(40)) for x in range(80, 900, 14)], 0, 3)
    picture.save(tmp_path / "page.png")
    page = server_without_packs.call("ocr_image", path=tmp_path / "page.png")
    assert ENGLISH[1] in page["text"]
    assert not any("pack" in warning for warning in page["warnings"])


@needs_tesseract("de", "de-Latf")
@needs_blackletter
@pytest.mark.parametrize("arguments", [{}, {"lang": "de"}, {"lang": "de-Latf"}, {"engine": "consensus"}], ids=str)
def test_fraktur_is_read_with_its_pack(read, arguments):
    page = read(fraktur_page(), **arguments)
    assert page["lang"] == "de-Latf"
    assert "tesseract" in page["engines_used"]
    assert page["warnings"] == []
    # This font draws its capital H and K as small letters. Either engine alone makes too many slips.
    assert_reads(page["text"].lower(), " ".join(GERMAN).replace("ſ", "s").lower())


def test_roman_german_is_not_taken_for_fraktur(read):
    assert read(worn(scan_of([line.replace("ſ", "s") for line in GERMAN])))["lang"] == "de"


def test_scrawl_points_to_a_vision_model(read):
    letters = np.asarray(scan_of([line[:50] for line in drawing.PROSE[:6]]))
    ys, xs = np.indices(letters.shape)
    bent = letters[
        (ys + 7 * np.sin(xs / 5.5)).astype(int) % len(ys), (xs + 6 * np.sin(ys / 4)).astype(int) % len(xs[0])
    ]
    assert "vision model" in " ".join(read(Image.fromarray(bent))["warnings"])


@pytest.mark.parametrize(
    ("language", "misread", "printed"),
    [
        ("ru", "ошЪ сшараго мБсша кЬ новому городу, чшобЪ жишь", "отъ стараго мѣста къ новому городу, чтобъ жить"),
        ("ru", "наша школа нашла большой шкаф", "наша школа нашла большой шкаф"),
        ("de-Latf", "I< ſehe no< das Stü> bei 3 < 4", "Ich sehe noch das Stück bei 3 < 4"),
        ("el", "Δύο πλοία ἠρθαν \u00b5ε 5 \u00b5m", "Δύο πλοία ήρθαν \u03bcε 5 \u00b5m"),
        ("el", "Ἡ πόλη είναι ἀπό τα πιο παλιά μέρη μας", "Ἡ πόλη είναι ἀπό τα πιο παλιά μέρη μας"),
        ("el", "ἡ θάλασσα καὶ ὁ λιμὴν", "ἡ θάλασσα καὶ ὁ λιμὴν"),
    ],
)
def test_a_packs_wrong_letters_are_restored_and_true_ones_left(language, misread, printed):
    assert restored([Line.of_text(misread)], [language])[0].text == printed


def test_a_listed_word_is_not_doubted_for_its_old_letters():
    words = tuple(Word(text, None, 0.2) for text in ["отъ", "мБста", "къ", "городу", "щфхцъ"])
    assert [word.confidence > 0.8 for word in restored([Line(words)], ["ru"])[0].words] == [True] * 3 + [False] * 2
