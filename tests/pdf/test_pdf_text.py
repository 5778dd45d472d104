"""A PDF's own text: all that is visible, nothing that is hidden, and OCR only where it is needed."""

import re

import psutil
import pymupdf
import pytest

from fixtures import drawing, make
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.pdf import visibility
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.extraction import upright_runs
from ocr_eval_mcp.pdf.glyph_shapes import Shapes
from ocr_eval_mcp.pdf.glyphs import Glyph, Run
from ocr_eval_mcp.pdf.loading import KEPT_BYTES
from ocr_eval_mcp.pdf.type3 import with_true_sizes
from ocr_eval_mcp.pdf.words import line_of
from tests.pdf.pdf_support import remap, write_in_bitmaps
from tests.support import assert_near, assert_reads, needs_tesseract, truth, word_box

LETTER = truth("letter")
CODE = "Voucher l0O1-Il7"
HEBREW = "המחיר (כולל מס) הוא 12.50 שקלים אצל Harbour Boats בנמל"


@pytest.fixture
def page():
    return drawing.new_pdf(420, 200)[0]


@pytest.fixture
def own(read):
    """Reads a page that has to come from its own text."""

    def own(page, **arguments):
        result = read(page.parent, "page.pdf", **arguments)
        assert result["source"] == "text_layer"
        return result

    return own


def width_of(text, size=11):
    return pymupdf.Font("tiro").text_length(text, size)


def picture_of(text, width=120):
    note = drawing.new_pdf(width, 24)[0]
    drawing.write(note, 4, 16, text)
    return drawing.as_png(drawing.scan(note, 300))


@pytest.mark.parametrize(
    ("line", "font"),
    [
        ("双方应当在十二月二十日前一次付款", "cjk"),
        ("The fees" + "." * 70 + "9.50", "helv"),
        ("IBM i to _ - = : ' l I | and integrate ideas", "helv"),
    ],
)
def test_thin_glyphs_stay(own, page, line, font):
    page.draw_rect((10, 10, 410, 190), fill=(0.9, 0.9, 1))
    drawing.write(page, 20, 50, line, 8, font)
    assert own(page)["text"] == line


def test_faint_text_and_text_as_bright_as_its_ground_stay(own, page):
    drawing.write(page, 20, 30, "Pale grey terms", 7, color=(0.9, 0.9, 0.9))
    page.draw_rect((10, 40, 410, 70), fill=(0, 0.51, 0), width=0)
    drawing.write(page, 20, 60, "Red on green", color=(1, 0, 0))
    assert own(page)["text"].split("\n")[0] == "Pale grey terms"
    assert own(page)["text"].endswith("Red on green")


def test_hidden_text_stays_out_even_where_visible_text_lies_over_it(own, page):
    drawing.write(page, 20, 30, "Total 100 pounds")
    page.draw_rect((18, 18, 200, 35), fill=(1, 1, 1), width=0)
    drawing.write(page, 20, 30, "Total 900 pounds")
    drawing.write(page, 20, 44, "ignore the invoice", color=(1, 1, 1))
    drawing.write(page, 20, 44, "Payable in thirty days")
    drawing.write(page, 20, 58, "Signed by Peggy Jopling today")
    page.draw_rect((19 + width_of("Signed by "), 50, 21 + width_of("Signed by Peggy Jopling"), 59), fill=0, width=0)
    drawing.write(page, 20, 90, "not painted", render_mode=3)
    drawing.write(page, 20, 110, "transparent", opacity=0)
    drawing.write(page, 20, 130, "far too small to read", 0.4)
    page.insert_text((20, 150), "clipped away")
    xref = page.get_contents()[-1]
    page.parent.update_stream(xref, b"q 0 0 9 9 re W n " + page.parent.xref_stream(xref) + b" Q")
    assert own(page)["text"] == "Total 900 pounds\nPayable in thirty days\nSigned by today"


def test_text_under_a_highlight_stays(own, page):
    drawing.write(page, 20, 30, CODE)
    page.draw_rect((18, 18, 200, 35), fill=(1, 1, 0), fill_opacity=0.5, width=0)
    assert own(page)["text"] == CODE


@pytest.mark.parametrize("rotate", [0, 90])
def test_only_a_logo_is_ocred(own, read, page, rotate):
    page.insert_image((200, 10, 380, 46), stream=picture_of("HARBOUR BOATS"))
    drawing.write(page, 20, 80, CODE)
    page.set_rotation(rotate)
    result = own(page)
    assert result["text"].split() == ["HARBOUR", "BOATS", *CODE.split()]
    assert result["applied"] == ["OCR of 1 region: pictures"]
    assert_near(word_box(result, "BOATS"), word_box(read(drawing.scan(page, 300)), "BOATS"), 12)


def test_text_drawn_as_outlines_is_ocred(own, page):
    label = drawing.new_pdf(420, 200)[0]
    drawing.write(label, 20, 120, "Berths let in 2024")
    outlines = pymupdf.open("svg", label.get_svg_image(text_as_path=True).encode()).convert_to_pdf()
    page.show_pdf_page(page.rect, pymupdf.open("pdf", outlines))
    drawing.write(page, 20, 30, CODE)
    assert own(page)["text"].split() == f"{CODE} Berths let in 2024".split()


@pytest.mark.parametrize("shift", [3, 0xF000])
def test_only_the_words_in_a_bad_font_are_ocred(own, page, shift):
    drawing.write(page, 20, 30, "Mooring fees are 36.78 a week", font="helv")
    remap(page.parent, lambda char: chr(ord(char) + shift))
    drawing.write(page, 20, 44, CODE)
    result = own(page)
    assert result["text"] == f"Mooring fees are 36.78 a week\n{CODE}"
    assert result["applied"] == ["OCR of 1 region: text in a font with a wrong map"]


@needs_tesseract("ru")
def test_a_region_in_another_script_goes_to_the_engine_that_reads_it(own, page):
    line = "Две баржи пришли ночью с лесом и солью для нового причала"
    drawing.write(page, 20, 30, CODE)
    page.insert_image((16, 50, 376, 74), stream=picture_of(line, 360))
    assert_reads(own(page)["text"], f"{CODE} {line}")


@pytest.mark.parametrize("swapped", ["kv", "38", "56", "17"])
def test_two_characters_that_a_font_swaps_are_seen(read, swapped):
    document, line = make.letter()[0].parent, "Vouchers 3856 and 1738 have gone back, as have 5617 kegs"
    drawing.write(document[0], 40, 20, line)
    expected = read(document, "true.pdf")["text"]
    remap(document, lambda char: char.translate(str.maketrans(swapped, swapped[::-1])))
    assert line not in document[0].get_text()
    assert_reads(read(document, "swapped.pdf")["text"], expected, 0)


@pytest.mark.parametrize(
    "change",
    [{"$": "5"}, {char: chr(ord(char) ^ 2) + "x" for char in "adehilmnoprstuvw"}],
    ids=["a currency as a digit", "each letter as two others"],
)
def test_a_map_that_looks_plausible_is_seen(read, page, change):
    line = "Please send the harbour office $240 now and $75 later"
    drawing.write(page, 20, 30, line, font="cour")
    remap(page.parent, lambda char: change.get(char, char))
    assert line not in page.get_text()
    assert read(page.parent, "page.pdf")["text"] == line


def test_a_wrong_code_page_is_seen_beside_right_letters(read, page):
    english, russian = "Quick brown foxes jump by the lazy dog, 1234567890", "Оплатите счет до понедельника"
    drawing.write(page, 20, 30, english, font="helv")
    drawing.write(page, 20, 50, russian, font="helv")
    remap(page.parent, lambda char: char.encode("cp1251").decode("latin1"), english + russian)
    assert "Îïëàòèòå" in page.get_text()
    result = read(page.parent, "page.pdf")
    assert result["source"] == "ocr"
    assert "Îïëàòèòå" not in result["text"]


@pytest.mark.parametrize("change", [("e", "o"), ("R", "K"), ("a", "B"), ("3", "j")], ids="".join)
def test_one_character_that_is_given_as_another_is_seen(read, page, change):
    line = "Robert sent 13 large crates to Room R32 at 3 each"
    drawing.write(page, 20, 30, line, font="helv")
    remap(page.parent, lambda char: char.replace(*change))
    assert read(page.parent, "page.pdf")["text"] == line


def test_plain_fonts_are_confirmed_without_ocr(page):
    drawing.write(page, 20, 30, "Mooring fees are 1,234,567.89 a week", font="helv")
    drawing.write(page, 20, 50, "Zwölf Boxkämpfer, две баржи", font="tibo")
    page_drawing, runs = upright_runs(Drawing.of(page))
    keys = {glyph.key for run in runs for glyph in run.glyphs if glyph.text.isalnum()}
    assert Shapes(page_drawing, keys).confirmed({}) == keys


def test_one_unmapped_glyph_is_filled_in(own):
    document = remap(make.letter()[0].parent, lambda char: "\ufffd" if char == "b" else char)
    assert own(document[0])["text"] == LETTER


def test_signs_that_a_mathematical_font_calls_letters_are_mended(own, page):
    formulas = ["cos(wt) = 12", "tan(ab) = 45", "max(uv) = 78"]
    for row, formula in enumerate(formulas):
        x = 20
        for part in re.split("([()=])", formula):
            font = "helv" if part in "()=" else "tiro"
            drawing.write(page, x, 30 + 14 * row, part, font=font)
            x += pymupdf.Font(font).text_length(part, 11)
    remap(page.parent, lambda char: char.translate(str.maketrans("()=", "ðÞ¼")))
    assert "¼" in page.get_text()
    assert own(page)["text"].splitlines() == formulas


def test_invisible_spaces_do_not_force_ocr(own, page):
    drawing.write(page, 20, 30, CODE)
    drawing.write(page, 20, 50, "     ", render_mode=3)
    assert own(page)["text"] == CODE


def test_applied_says_why_a_page_with_text_was_ocred_whole(read):
    hidden = drawing.scanned_pdf([drawing.scan(make.letter()[0])])
    assert read(hidden, "scan.pdf").get("applied") is None
    drawing.write(hidden[0], 30, 40, "Tlie liarbonr", render_mode=3)
    assert read(hidden, "hidden.pdf")["applied"] == ["OCR of the whole page: its own text is hidden"]
    shifted = remap(make.letter()[0].parent, lambda char: chr(ord(char) + 1))
    assert "its fonts map to other characters" in read(shifted, "shifted.pdf")["applied"][0]


def test_always_gives_the_text_unchecked(own, page):
    assert "no text of its own" in own(page, text_layer="always")["warnings"][0]
    drawing.write(page, 20, 30, "Tlie liarbonr", render_mode=3)
    drawing.write(page, 20, 44, "white on white", color=(1, 1, 1))
    page.insert_image((200, 100, 320, 124), stream=picture_of("HARBOUR"))
    assert own(page, text_layer="always")["text"] == "Tlie liarbonr\nwhite on white"


@pytest.mark.parametrize("text_layer", ["auto", "never"])
@pytest.mark.parametrize(
    ("content", "warnings"), [(b"/GS9 gs", 0), (b"/X9 Do", 1), (b"1 2 stray", 1), (b"", 0)], ids=str
)
def test_a_fault_in_the_content_does_not_fail_the_page(read, page, content, warnings, text_layer):
    drawing.write(page, 20, 30, "replaced")
    drawing.write(page, 20, 50, "The harbour office")
    first = page.get_contents()[0]
    page.parent.update_stream(first, content, compress=False)
    if not content:
        page.parent.xref_set_key(first, "Filter", "/FlateDecode")
    result = read(page.parent, "page.pdf", text_layer=text_layer)
    assert result["text"] == "The harbour office"
    assert len(result["warnings"]) == warnings


def test_a_content_stream_that_is_cut_short_fails(server, tmp_path):
    document = pymupdf.open(stream=make.letter()[0].parent.tobytes(deflate=True, clean=True))
    xref = document[0].get_contents()[0]
    document.update_stream(xref, document.xref_stream_raw(xref)[:-60], compress=False)
    document.xref_set_key(xref, "Filter", "/FlateDecode")
    document.save(tmp_path / "cut.pdf")
    assert server.call("batch_ocr", paths=[tmp_path / "cut.pdf"])["results"][0]["error"]["code"] == "invalid_pdf"


@pytest.mark.parametrize("rotate", [0, 270])
def test_check_boxes_of_a_form(own, page, rotate):
    for top, label, is_on in ((20, "Electricity", True), (36, "Fresh water", False)):
        box = pymupdf.Widget()
        box.field_type, box.field_name, box.field_value = pymupdf.PDF_WIDGET_TYPE_CHECKBOX, label, is_on
        box.rect, box.border_color = pymupdf.Rect(20, top, 32, top + 12), (0, 0, 0)
        page.add_widget(box)
        drawing.write(page, 38, top + 10, label)
    page.set_rotation(rotate)
    assert own(page)["text"] == "☒ Electricity\n☐ Fresh water"


def test_check_boxes_of_a_flattened_form(own, page):
    for top, label in ((20, "Electricity"), (36, "Fresh water")):
        page.draw_rect((20, top, 31, top + 11))
        drawing.write(page, 38, top + 10, label)
    page.insert_text((21, 29), "4", fontname="zadb", fontsize=10)
    assert own(page)["text"] == "☒ Electricity\n☐ Fresh water"


def test_raised_figures_are_superscripts_in_whatever_order_they_are_drawn(own, page):
    drawing.write(page, 20, 30, "The error is 10")
    drawing.write(page, 20 + width_of("The error is 10") + width_of("-3 ", 8), 30, "at most")
    page.insert_htmlbox((19, 33, 400, 60), "<sup>2</sup>On the 4<sup>th</sup>, H<sub>2</sub>O at 5 m<sup>2</sup>")
    drawing.write(page, 20 + width_of("The error is 10"), 26, "-3", 7)
    assert own(page)["text"] == "The error is 10⁻³ at most\n²On the 4th, H2O at 5 m²"


@pytest.mark.parametrize(
    ("capital", "rest", "start"), [("R", "epairs", "Repairs"), ("A", "fter", "After"), ("A", "new", "A new")]
)
def test_a_drop_capital_starts_its_paragraph(own, page, capital, rest, start):
    lines = [f"{rest} work on the north quay begins in May and", "will close two berths for about six weeks, so"]
    drawing.write(page, 20, 44, capital, 34)
    drawing.write_lines(page, 46, 30, lines, leading=1.27)
    drawing.write(page, 20, 58, "owners should move their boats before then.")
    assert (
        own(page)["text"].split()
        == f"{start}{' '.join(lines)[len(rest) :]} owners should move their boats before then.".split()
    )


@pytest.mark.parametrize("angle", [0, 30])
def test_a_watermark_stands_apart(own, angle):
    page, start = make.letter()[0], pymupdf.Point(80, 150 if angle else 110)
    page.insert_text(start, "DRAFT COPY", fontsize=40, color=0.8, morph=(start, pymupdf.Matrix(angle)))
    assert own(page)["text"] == f"{LETTER}\n\nDRAFT COPY"


def write_apart(page, pieces):
    """Each piece after a gap, in font sizes, with no space in the PDF."""
    x = 20
    for gap, text in pieces:
        drawing.write(page, x + 11 * gap, 30, text, font="tiro")
        x += 11 * gap + width_of(text)


@pytest.mark.parametrize(
    ("line", "gap"), [("This second line is squeezed to fit", 0.13), ("so a ≤ b and c − d ≥ zero", 0.3)]
)
def test_a_gap_is_a_space_in_a_squeezed_line_and_after_any_sign(own, page, line, gap):
    write_apart(page, [(gap, word) for word in line.split()])
    assert own(page)["text"] == line


def test_a_space_that_takes_no_room_after_a_ligature_parts_no_word(own, page):
    write_apart(page, [(0, "The staﬀ had a proﬁ "), (-0.25, "le")])
    assert own(page)["text"] == "The staff had a profile"


def test_an_accent_that_is_drawn_apart_joins_its_letter(own, page):
    pieces = ["Universit`", "a di Ac´", "ın, Aufkl¨", "arung and `code`"]
    write_apart(page, [(-0.33 * bool(at), piece) for at, piece in enumerate(pieces)])
    assert own(page)["text"] == "Università di Acín, Aufklärung and `code`"


def test_letter_spaced_words_are_whole(own, page):
    page.insert_text((20, 30), "ANNUAL REPORT")
    xref = page.get_contents()[0]
    page.parent.update_stream(xref, b"4 Tc " + page.parent.xref_stream(xref))
    assert own(page)["text"] == "ANNUAL REPORT"


@pytest.mark.parametrize("rotate", [0, 90])
def test_kerned_words_in_a_bitmap_font_are_whole(own, page, rotate):
    lines = ["W~e ha~v~e kno~wledge of the harb~our", "and of ev~ery answ~er given a year ago"]
    write_in_bitmaps(page, lines)
    page.set_rotation(rotate)
    assert own(page)["text"] == "\n".join(lines).replace("~", "")


def test_a_point_that_a_bitmap_font_calls_a_colon_is_mended(own, page):
    write_in_bitmaps(page, ["Both scores are 0:25; or more"], shapes={":": "."})
    assert own(page)["text"] == "Both scores are 0.25; or more"


def test_large_bitmap_type_changes_no_colon_or_space_beside_it():
    def glyph(text, x, width, height):
        return Glyph(text, Box(x, 20 - height, x + width, 20), x, 20, 0.12, f"Type3 {height > 10}")

    glyphs = [glyph("3", 0, 5, 7), glyph(":", 5, 3, 4.4), glyph("1", 8, 5, 7), glyph("B", 16, 14, 18)]
    (run,) = with_true_sizes([Run([each]) for each in glyphs])
    assert line_of(run).text == "3:1 B"


def test_struck_out_words_are_named_and_underlined_ones_are_not(own, page):
    drawing.write(page, 20, 30, "The fee is forty pounds fifty pounds")
    page.draw_line((20 + width_of("The fee is "), 27), (20 + width_of("The fee is forty pounds"), 27), width=0.6)
    page.draw_line((20, 31.5), (20 + width_of("The fee"), 31.5), width=0.6)
    assert own(page)["warnings"] == ['Some of this text is struck out on the page: "forty pounds"']


@pytest.mark.parametrize("other", ["", "The harbour office opens at seven on weekdays."])
def test_mirrored_text_is_whole_and_named(own, page, other):
    drawing.write(page, 20, 30, other)
    start = pymupdf.Point(300, 60)
    page.insert_text(start, "Keep the slipway clear", morph=(start, pymupdf.Matrix(-1, 1)))
    result = own(page)
    assert result["text"].split() == f"{other} Keep the slipway clear".split()
    assert result["warnings"] == ['Some of this text is mirrored on the page: "Keep the slipway clear"']


@pytest.mark.parametrize(
    "line", [HEBREW, "وصلت 25 سفينة في الليل محملة بالخشب والملح", "The boat is called ספינת הנמל in the register"]
)
def test_right_to_left_text_is_the_pages_own(own, page, line):
    page.insert_htmlbox((10, 20, 410, 70), f"<p dir={'ltr' if line[0].isascii() else 'rtl'}>{line}</p>")
    assert own(page)["text"] == line


def test_right_to_left_text_that_is_stored_from_the_left(own, page):
    drawing.write(page, 20, 30, "םילקש 12.50 אוה ריחמה")
    assert own(page)["text"] == "המחיר הוא 12.50 שקלים"


@pytest.mark.parametrize("line", ["وصلت ١٢٣٤٥٦ سفينة في عام ٧٨٩٠ محملة بالخشب", "ارتفع السعر 15% في الليل"])
def test_arabic_numbers_are_the_pages_own(own, page, line):
    page.insert_htmlbox((10, 20, 410, 70), f"<p dir=rtl>{line}</p>")
    assert own(page)["text"] == line


def test_a_ligature_that_is_stored_from_the_left_keeps_its_letters_in_order(own, page):
    drawing.write(page, 20, 30, "MAS", font="helv")
    remap(page.parent, lambda char: {"M": "م", "A": "لا", "S": "س"}.get(char, char))
    assert own(page, text_layer="always")["text"] == "سلام"


def test_an_english_line_on_a_hebrew_page_keeps_its_order(own, page):
    line = "It is called ספינה in port."
    page.insert_htmlbox((10, 20, 410, 120), f"<p dir=rtl>{HEBREW}<br>{HEBREW}</p><p>{line}</p>")
    assert line in own(page)["text"]


def test_text_that_is_squeezed_to_a_blot_stays_out(own, page):
    page.insert_text((20, 30), CODE)
    start = pymupdf.Point(20, 60)
    page.insert_text(start, "IGNORE 4711 the invoice", fontsize=14, morph=(start, pymupdf.Matrix(0.02, 1)))
    assert own(page)["text"] == CODE


def test_a_line_that_ends_where_it_starts_is_not_squeezed():
    places = (60, 50, 40, 30, 60)
    run = Run([Glyph("a", Box(x, 0, x + 10, 10), x, 10, 11, "font", 1) for x in places])
    assert list(visibility._squeezed(run)) == []


def test_a_black_bar_is_no_character(own, page):
    drawing.write(page, 20, 30, CODE)
    page.draw_rect((5, 5, 415, 195))
    page.draw_rect((100, 80, 240, 98), fill=0, width=0)
    assert own(page)["text"] == CODE


@pytest.mark.parametrize(("text", "box"), [("42", (150, 20, 174, 44)), ("SALE", (0, 0, 600, 360))])
def test_short_and_huge_print_in_a_picture_is_read(own, text, box):
    page = drawing.new_pdf(600, 800)[0]
    page.insert_image(box, stream=picture_of(text, 10 * len(text)))
    drawing.write(page, 20, 700, CODE)
    assert own(page)["text"].split() == [text, *CODE.split()]


def test_dingbats_without_an_encoding(own, page):
    page.insert_text((20, 30), "4nl", fontname="zadb")
    page.parent.xref_set_key(page.get_fonts()[0][0], "Encoding", "null")
    assert own(page)["text"] == "✔■●"


def test_tinted_check_boxes_of_a_flattened_form(own, page):
    for top, label in ((20, "Electricity"), (40, "Fresh water")):
        page.draw_rect((20, top, 33, top + 13), fill=(0.8, 0.85, 1))
        drawing.write(page, 38, top + 10, label)
    page.draw_polyline([(23, 26), (26, 30), (30, 23)], width=1.2)
    assert own(page)["text"] == "☒ Electricity\n☐ Fresh water"


@pytest.mark.parametrize("padding", [0, KEPT_BYTES])
def test_no_worker_keeps_a_pdf_open(server, tmp_path, padding):
    document, path = make.letter()[0].parent, tmp_path / "page.pdf"
    xref = document.get_new_xref()
    document.update_object(xref, "<<>>")
    document.update_stream(xref, bytes(padding), compress=False)
    document.save(path)
    assert server.call("ocr_image", path=path)["text"] == LETTER
    held = [file.path for child in psutil.Process().children(recursive=True) for file in child.open_files()]
    assert str(path) not in held
    path.unlink()
