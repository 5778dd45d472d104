import re

import pymupdf
import pytest
from PIL import Image

from fixtures import drawing, make
from tests.pdf.pdf_support import remap
from tests.support import FIXTURES, assert_near, assert_reads, needs_tesseract, picture, truth, word_box

LETTER = truth("letter")


def born_digital():
    return make.letter()[0].parent


def scanned():
    return drawing.scanned_pdf([picture("letter")])


def test_scanned_pages_come_under_their_markers(server):
    result = server.call("ocr_pdf", path=FIXTURES / "scanned.pdf")
    first, second = truth("scanned").split("\n\f")
    assert result["full_text"] == f"--- page 1 ---\n{first}\n\n--- page 2 ---\n{second}\n\n"
    assert [(page["page"], page["text"], page["source"]) for page in result["pages"]] == [
        (1, "", "ocr"),
        (2, "", "ocr"),
    ]
    assert (result["page_count"], result["pages_done"], result["next_cursor"]) == (2, 2, None)


def test_a_born_digital_page_gives_its_own_text_with_the_boxes_that_ocr_gives(read):
    own, seen = (read(born_digital(), "page.pdf", text_layer=layer) for layer in ("auto", "never"))
    assert (own["source"], own["text"], own["mean_confidence"], seen["source"]) == ("text_layer", LETTER, None, "ocr")
    assert (own["width"], own["height"]) == (seen["width"], seen["height"])
    assert_near(word_box(own, "harbour"), word_box(seen, "harbour"), 10)


def test_rules_and_a_photo_do_not_force_ocr(read):
    document = born_digital()
    document[0].draw_rect((20, 20, 400, 140))
    document[0].insert_image((300, 145, 340, 185), stream=drawing.as_png(Image.radial_gradient("L")))
    page = read(document, "page.pdf")
    assert (page["source"], page["text"]) == ("text_layer", LETTER)


def test_another_script_is_taken_from_the_layer(read):
    document, line = drawing.new_pdf(400, 100), "Две баржи пришли ночью с лесом и солью"
    drawing.write(document[0], 20, 50, line)
    page = read(document, "page.pdf")
    assert (page["source"], page["text"]) == ("text_layer", line)


def test_an_old_ocr_layer_is_not_trusted(read):
    document = scanned()
    drawing.write(document[0], 30, 40, "Tlie liarbonr ofhce opcned", render_mode=3)
    assert read(document, "page.pdf")["text"] == LETTER


def test_text_under_the_scan_is_not_trusted(read):
    document = born_digital()
    document[0].insert_image(document[0].rect, stream=drawing.as_png(drawing.scan(make.letter(4)[0])))
    assert_reads(read(document, "page.pdf")["text"], make.letter(4)[1])


def test_a_stamp_on_a_scan_is_read_with_the_scan(read):
    document = scanned()
    drawing.write(document[0], 30, 175, "Received 14 March")
    assert read(document, "page.pdf")["text"] == LETTER + "\n\nReceived 14 March"


def test_a_small_picture_of_text_among_real_text_is_read(read):
    document, note = born_digital(), drawing.new_pdf(120, 24)[0]
    drawing.write(note, 4, 16, "Paid 480.00")
    document[0].insert_image((26, 155, 146, 179), stream=drawing.as_png(drawing.scan(note)))
    assert read(document, "page.pdf")["text"] == LETTER + "\n\nPaid 480.00"


@pytest.mark.parametrize(
    "change",
    [
        lambda char: chr(ord(char) + 3),
        lambda char: chr(ord(char) + 0xF000),
        lambda char: chr(ord(char) + 0x3C0),
        lambda char: {"3": "8"}.get(char, char),
    ],
    ids=["shifted", "private", "cyrillic", "one digit"],
)
def test_a_broken_font_map_is_read_by_eye(read, change):
    document = remap(make.receipt()[0].parent, change)
    assert "36.78" not in pymupdf.open(stream=document.tobytes())[0].get_text()
    page = read(document, "page.pdf")
    assert (page["source"], page["text"]) == ("ocr", truth("receipt"))


def test_words_that_nobody_can_see_are_left_out(read):
    document = born_digital()
    drawing.write(document[0], 30, 160, "white on white", color=(1, 1, 1))
    drawing.write(document[0], 200, 175, "under a black box")
    document[0].draw_rect((198, 163, 290, 180), fill=(0, 0, 0))
    assert read(document, "page.pdf")["text"] == LETTER


def test_a_filled_form_field_is_read(read):
    document, field = born_digital(), pymupdf.Widget()
    field.field_type, field.field_name, field.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "name", "Winterbourne"
    field.rect, field.text_fontsize = pymupdf.Rect(30, 155, 200, 175), 11
    document[0].add_widget(field)
    assert read(document, "page.pdf")["text"].endswith("Winterbourne")


@pytest.mark.parametrize(
    ("draw", "rotate"), [(born_digital, 90), (born_digital, 180), (born_digital, 270), (scanned, 90)]
)
def test_rotate_and_cropbox_put_boxes_on_the_page_as_shown(read, draw, rotate):
    document = draw()
    document[0].set_cropbox(pymupdf.Rect(15, 10, 410, 170))
    document[0].set_rotation(rotate)
    shown = drawing.scan(document[0], 300)
    page, reference = read(document, "page.pdf"), read(shown)
    assert (page["text"], page["rotation"], page["width"], page["height"]) == (LETTER, 360 - rotate, *shown.size)
    assert_near(word_box(page, "harbour"), word_box(reference, "harbour"), 10)


def test_pages_of_mixed_sizes_each_give_their_own(server, tmp_path):
    drawing.scanned_pdf([picture("letter"), picture("receipt")]).save(tmp_path / "mixed.pdf")
    pages = server.call("ocr_pdf", path=tmp_path / "mixed.pdf", dpi=200, detail="lines")["pages"]
    assert [(page["width"], page["text"]) for page in pages] == [
        (picture(name).width, truth(name)) for name in ("letter", "receipt")
    ]


def test_a_giant_page_is_rendered_at_a_lower_dpi(read):
    page = read(drawing.scanned_pdf([picture("letter")], dpi=14), "giant.pdf")
    assert_reads(page["text"], LETTER)
    assert "dpi instead of 300" in page["warnings"][0]
    assert page["width"] * page["height"] <= 41e6


def test_passwords(server, read, tmp_path):
    locked = {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "owner_pw": "owner"}
    assert read(born_digital(), "open.pdf", locked)["text"] == LETTER
    assert read(born_digital(), "locked.pdf", locked | {"user_pw": "tide"}, password="tide")["text"] == LETTER
    for wrong in ("", "ebb"):
        assert server.error("ocr_pdf", path=tmp_path / "locked.pdf", password=wrong).code == "password_required"


@pytest.mark.parametrize("kept", [0.02, 0.3, 0.55, 0.8, 0.97])
def test_a_truncated_file_never_passes_for_blank_or_whole_pages(server, tmp_path, kept):
    names = ("letter", "receipt", "columns")
    data = drawing.scanned_pdf(map(picture, names)).tobytes(deflate=True)
    (tmp_path / "cut.pdf").write_bytes(data[: int(len(data) * kept)])
    results = server.call("batch_ocr", paths=[tmp_path / "cut.pdf"])["results"]
    assert results[-1]["error"]["code"] == "invalid_pdf"
    for page in results:
        assert page["text"] == truth(names[page["page"] - 1]) if page["ok"] else page["error"]["code"] == "invalid_pdf"


def test_one_damaged_page_fails_alone(server, tmp_path):
    document = drawing.scanned_pdf(map(picture, ("letter", "receipt", "letter")))
    data = document.tobytes(deflate=True)
    stream = pymupdf.open(stream=data).xref_stream_raw(document[1].get_images()[0][0])
    (tmp_path / "damaged.pdf").write_bytes(data.replace(stream, stream[:900] + b"\xff" * (len(stream) - 900)))
    result = server.call("ocr_pdf", path=tmp_path / "damaged.pdf")
    assert [page["ok"] or page["error"]["code"] for page in result["pages"]] == [True, "invalid_pdf", True]
    assert "--- page 2 ---\n[not read: invalid_pdf]" in result["full_text"]


def test_a_blank_pdf_page_is_ok(read):
    page = read(drawing.new_pdf(), "blank.pdf")
    assert (page["ok"], page["text"], page["warnings"]) == (True, "", [])


def test_pages_keep_their_real_numbers(server):
    result = server.call("ocr_pdf", path=FIXTURES / "scanned.pdf", pages="2")
    assert ([page["page"] for page in result["pages"]], re.findall(r"page \d", result["full_text"])) == (
        [2],
        ["page 2"],
    )


@pytest.mark.parametrize("pages", ["9-3", "3", "1-3", "0", "3-", "one"])
def test_a_bad_range_names_the_page_count(server, pages):
    error = server.error("ocr_pdf", path=FIXTURES / "scanned.pdf", pages=pages)
    assert (error.code, "2 pages" in error.message) == ("invalid_argument", True)


def test_each_tool_reads_the_other_kind_of_file(server):
    assert "ocr_pdf" in server.call("ocr_image", path=FIXTURES / "scanned.pdf")["warnings"][0]
    assert LETTER in server.call("ocr_pdf", path=FIXTURES / "letter.png")["full_text"]


def test_shadowed_words_come_once_and_an_exponent_stays_apart(read):
    document = drawing.new_pdf(300, 100)
    for shift in (0, 0.7):
        drawing.write(document[0], 20 + shift, 30 + shift, "Harbour dues", 14)
    document[0].insert_htmlbox((20, 50, 280, 90), "about 10<sup>6</sup> tons")
    page = read(document, "page.pdf")
    assert (page["source"], page["text"].split()) == ("text_layer", ["Harbour", "dues", "about", "10⁶", "tons"])


@needs_tesseract("ar")
def test_right_to_left_text_comes_in_the_order_in_which_it_is_spoken(read):
    document, line = drawing.new_pdf(400, 80), "وصلت سفينتان في الليل محملتين بالخشب والملح"
    document[0].insert_htmlbox((20, 20, 380, 70), line, css="* {font-size: 14px}")
    assert_reads(read(document, "page.pdf")["text"], line, 3)
