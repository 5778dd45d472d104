import json
import shutil

import numpy as np
import pymupdf
import pytest
from PIL import ExifTags, Image, ImageSequence

from fixtures import drawing, make
from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.editing import applying
from ocr_eval_mcp.editing.marks import Mark
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.pdf.searchable import searchable_pdf
from ocr_eval_mcp.runtime import handles
from ocr_eval_mcp.tools.edit.plans import ERASE_AGAIN
from tests.support import FIXTURES, needs_program, needs_tesseract, output_of, picture, pictures_of, run_cli, truth

SECRET = "Winterbourne"
REST = truth("receipt").replace(SECRET, "").split()


def preview(server, path, operation="erase", password="", **query):
    found = server.call("find_text", path=path, password=password, **query or {"anchor": "Account"})
    return {
        "path": path,
        "match_ids": [match["id"] for match in found["matches"]],
        "operation": operation,
        "password": password,
    }


def edit(server, path, output, **options):
    token = server.call("preview_edit", **preview(server, path, **options))["preview_token"]
    return server.call("commit_edit", preview_token=token, output_path=output)


def everything_in(path):
    document = pymupdf.open(path)
    xrefs = range(1, document.xref_length())
    streams = b"".join(document.xref_stream(xref) or b"" for xref in xrefs).decode("latin-1")
    return streams + "".join(map(document.xref_object, xrefs)) + path.read_bytes().decode("latin-1")


def test_find_text_gives_the_count_and_boxes(server):
    found = server.call("find_text", path=FIXTURES / "receipt.png", anchor="Total", take_words=1)
    (match,) = found["matches"]
    assert (found["count"], match["text"], match["line"], match["page"]) == (1, "36.78", "TOTAL: 36.78", 1)
    assert picture("receipt").crop(match["bbox"]).getextrema()[0] < 50


def test_many_matches_come_in_parts(server, tmp_path):
    document = drawing.new_pdf()
    drawing.write_lines(document[0], 30, 40, drawing.PROSE * 2, 10)
    document.save(tmp_path / "a.pdf")
    *partial, last = replies = server.replies("find_text", path=tmp_path / "a.pdf", regex=r"\S+")
    assert [match["text"] for reply in replies for match in reply["matches"]] == " ".join(drawing.PROSE * 2).split()
    assert ({reply["count"] for reply in partial}, last["count"]) == ({None}, len(" ".join(drawing.PROSE * 2).split()))


@needs_tesseract()
def test_erasing_the_value_after_a_label_on_a_sideways_scan(start_server, tmp_path):
    tags = Image.Exif()
    tags[ExifTags.Base.ImageDescription] = SECRET
    picture("receipt").rotate(93, Image.Resampling.BICUBIC, True, fillcolor=255).save(
        tmp_path / "a.jpg", exif=tags, comment=SECRET, quality=92
    )
    server = start_server(toolsets="edit")
    result = server.raw("preview_edit", **preview(server, tmp_path / "a.jpg"))
    assert any((tmp_path / "cache" / "pages").iterdir())
    token = server.answer("preview_edit", result)["preview_token"]
    assert server.call("commit_edit", preview_token=token, output_path=tmp_path / "b.png")["verified"]
    output = Image.open(tmp_path / "b.png")
    assert np.array_equal(output, pictures_of(result)[0])
    assert not any((tmp_path / "cache" / "pages").iterdir())
    assert SECRET.encode() not in (tmp_path / "b.png").read_bytes()
    output.rotate(-93, Image.Resampling.BICUBIC, True, fillcolor=255).save(tmp_path / "upright.png")
    assert output_of("tesseract", tmp_path / "upright.png", "-", "--psm", "6").split()[-3:] == REST[-3:]


def with_copies():
    document = make.receipt()[0].parent
    document.set_metadata({"title": f"Receipt for {SECRET}", "author": "Harbour Stores"})
    document.set_xml_metadata(f"<x>{SECRET}</x>")
    document.set_toc([[1, f"{SECRET} account", 1]])
    document.embfile_add("copy.txt", SECRET.encode())
    document[0].add_text_annot((230, 5), f"Ask {SECRET}")
    document[0].insert_link(
        {"kind": pymupdf.LINK_URI, "from": pymupdf.Rect(0, 0, 9, 9), "uri": f"mailto:{SECRET}@example.org"}
    )
    return document


def scan_with_old_layer():
    document = drawing.scanned_pdf([picture("receipt")])
    drawing.write(document[0], 70, 208, SECRET, font="helv", render_mode=3)
    return document


def turned():
    document = make.receipt()[0].parent
    document[0].set_cropbox(pymupdf.Rect(8, 6, 250, 210))
    document[0].set_rotation(270)
    return document


def in_a_field():
    document, field = drawing.new_pdf(260, 220), pymupdf.Widget()
    drawing.write_rows(document[0], (20, 240), 32, [*make.RECEIPT[:-1], ("Account:", "")])
    field.field_type, field.field_name, field.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "name", SECRET
    field.rect, field.text_fontsize = pymupdf.Rect(66, 179, 200, 194), 11
    document[0].add_widget(field)
    return document


def as_outlines():
    drawn = make.receipt()[0].get_svg_image(text_as_path=True).encode()
    return pymupdf.open("pdf", pymupdf.open("svg", drawn).convert_to_pdf())


@needs_tesseract()
@needs_program("pdftotext")
@pytest.mark.parametrize("draw", [with_copies, scan_with_old_layer, turned, in_a_field, as_outlines])
def test_erasing_in_a_pdf_leaves_no_trace(server, tmp_path, draw):
    source, output = tmp_path / "a.pdf", tmp_path / "b.pdf"
    draw().save(source)
    with pymupdf.open(source) as document:
        document.xref_set_key(document.pdf_catalog(), "Revision", "2")
        document.saveIncr()
    before = source.read_bytes()
    assert edit(server, source, output)["verified"]
    assert source.read_bytes() == before
    assert SECRET not in everything_in(output)
    words = output_of("pdftotext", "-raw", output, "-").split()
    assert words == REST
    with pymupdf.open(output) as document:
        document[0].set_rotation(90 if draw is turned else 0)
        drawing.scan(document[0], 300).save(tmp_path / "seen.png")
    assert output_of("tesseract", tmp_path / "seen.png", "-", "--psm", "6").split()[-3:] == REST[-3:]


def test_copies_that_nobody_can_see_go_too_and_those_in_print_are_named(server, tmp_path):
    document = make.receipt()[0].parent
    page = document.new_page()
    page.insert_text((50, 100), f"White Name:{SECRET} {SECRET}@example.org", color=(1, 1, 1))
    page.insert_text((50, 150), f"Invisible {SECRET}", render_mode=3)
    page.insert_text((50, 200), f"Layer {SECRET}", oc=document.add_ocg("off", on=False))
    page.insert_text((50, 250), f"Boxed   {SECRET}")
    page.draw_rect((86, 235, 200, 256), fill=(0, 0, 0))
    page.insert_text((50, 700), f"Cropped {SECRET}")
    page.set_cropbox((0, 0, 595, 400))
    document.new_page(width=300, height=100).insert_text((20, 50), f"Write to {SECRET}@example.org")
    document.new_page(width=300, height=100).insert_text((20, 50), f"Both {SECRET}s came")
    document.save(tmp_path / "a.pdf")
    lost, same, similar = edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf")["warnings"]
    assert "bookmarks" in lost
    assert same.endswith(f"page(s) 3. {ERASE_AGAIN}")
    assert similar.endswith(f"page(s) 4. {ERASE_AGAIN}")
    assert [page.get_text().split() for page in pymupdf.open(tmp_path / "b.pdf")][1:] == [
        ["Boxed"],
        ["Write", "to", f"{SECRET}@example.org"],
        ["Both", f"{SECRET}s", "came"],
    ]


def pixels_of(path, number=0):
    with pymupdf.open(path) as document:
        ((xref, *_),) = document[number].get_images()
        return np.asarray(pymupdf.Pixmap(document, xref).pil_image().convert("L")).astype(int)


def test_a_shared_scan_keeps_its_resolution_and_its_other_page(server, tmp_path):
    document = drawing.scanned_pdf([picture("receipt")] * 2)
    document.save(tmp_path / "a.pdf", garbage=4)
    result = server.raw("preview_edit", **preview(server, tmp_path / "a.pdf", text=SECRET, pages="1"))
    token = server.answer("preview_edit", result)["preview_token"]
    warnings = server.call("commit_edit", preview_token=token, output_path=tmp_path / "b.pdf")["warnings"]
    assert warnings[1].endswith(f"page(s) 2. {ERASE_AGAIN}")
    assert np.array_equal(pixels_of(tmp_path / "b.pdf", 0), pictures_of(result)[0])
    assert np.array_equal(pixels_of(tmp_path / "b.pdf", 1), picture("receipt"))
    assert [SECRET in page.get_text() for page in pymupdf.open(tmp_path / "b.pdf")] == [False, True]


@pytest.mark.parametrize("text_layer", ["auto", "never"])
def test_a_mark_takes_all_of_its_word_and_nothing_of_other_lines(server, tmp_path, text_layer):
    lines = ["jumpy gypsy pygmy jiggly quay", "Mister Higgledy", "Tall little hill lifts Bill high"]
    for name, middle in (("a", lines[1]), ("expected", "Mister")):
        document = drawing.new_pdf(240, 120)
        drawing.write_lines(document[0], 30, 40, [lines[0], middle, lines[2]], 12, leading=1.05)
        document.save(tmp_path / f"{name}.pdf")
    job = preview(server, tmp_path / "a.pdf", text="Higgledy", text_layer=text_layer)
    token = server.call("preview_edit", **job, padding=8)["preview_token"]
    server.call("commit_edit", preview_token=token, output_path=tmp_path / "b.pdf")
    expected = drawing.scan(pymupdf.open(tmp_path / "expected.pdf")[0], 300)
    assert np.abs(pixels_of(tmp_path / "b.pdf") - expected).max() < 100


@pytest.mark.parametrize("font", ["tiro", "helv", "cour"])
def test_a_value_is_erased_apart_from_the_label_that_it_runs_into(server, tmp_path, font):
    for name, lines in (("a", ["Name:Miller", "Initials:Miller"]), ("expected", ["Name", "Initials"])):
        document = drawing.new_pdf(300, 140)
        drawing.write_lines(document[0], 20, 30, [*lines, "While the little women swam", "till summer"], 12, font, 2)
        document.save(tmp_path / f"{name}.pdf")
    edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text="Miller")
    change = pixels_of(tmp_path / "b.pdf") - drawing.scan(pymupdf.open(tmp_path / "expected.pdf")[0], 300)
    assert np.count_nonzero(change > 128) == 0
    # At most the two colons' ink.
    assert np.count_nonzero(change < -128) < 260
    assert pymupdf.open(tmp_path / "b.pdf")[0].get_text().split()[:3] == ["Name:", "Initials:", "While"]


def test_words_up_a_margin_are_erased_whole_and_their_neighbours_stay(server, tmp_path):
    for name, margin in (("a", "Committee Name:Miller"), ("expected", "Committee")):
        document = drawing.new_pdf(500, 200)
        drawing.write_lines(document[0], 40, 40, drawing.PROSE[:8], 9)
        document[0].insert_text((25, 180), margin, rotate=90)
        document.save(tmp_path / f"{name}.pdf")
    edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text="Miller")
    expected = pymupdf.open(tmp_path / "expected.pdf")[0]
    assert np.abs(pixels_of(tmp_path / "b.pdf") - drawing.scan(expected, 300)).max() < 100
    assert sorted(pymupdf.open(tmp_path / "b.pdf")[0].get_text().split()) == sorted(expected.get_text().split())


def test_the_command_erases_every_term_and_lists_similar_words(tmp_path):
    document = drawing.new_pdf(400, 100)
    drawing.write(document[0], 20, 50, "Miller and Muller sold filler to Jones, Smith and Brown")
    document.save(tmp_path / "a.pdf")
    arguments = "edit a.pdf --text Miller --text Jones|Brown --operation erase --output b.pdf"
    result = run_cli(*arguments.split(), cwd=tmp_path)
    assert " ".join(pymupdf.open(tmp_path / "b.pdf")[0].get_text().split()) == "and Muller sold filler to Smith and"
    assert "'Muller' is similar" in result.stderr


def test_a_long_erase_spans_calls_and_a_page_of_text_stays_small(start_server, tmp_path):
    document = pymupdf.open()
    for _ in range(3):
        drawing.write_lines(document.new_page(), 50, 60, drawing.PROSE * 2, 10, leading=1.8)
    document.save(tmp_path / "a.pdf")
    server = start_server(toolsets="edit", call_seconds=0.3)
    ids = [
        each["id"]
        for reply in server.replies("find_text", path=tmp_path / "a.pdf", text="piano")
        for each in reply["matches"]
    ]
    token = server.replies("preview_edit", path=tmp_path / "a.pdf", match_ids=ids, operation="erase")[-1][
        "preview_token"
    ]
    *partial, last = server.replies("commit_edit", preview_token=token, output_path=tmp_path / "b.pdf")
    assert {reply["output_path"] for reply in partial} == {None}
    assert last["verified"]
    expected = " ".join(drawing.PROSE * 2).replace("piano,", "").split()
    assert [page.get_text().split() for page in pymupdf.open(tmp_path / "b.pdf")] == [expected] * 3
    assert (tmp_path / "b.pdf").stat().st_size < 3 * 200_000


def test_a_preview_holds_only_the_pictures_that_fit(server, tmp_path):
    document, noise = pymupdf.open(), np.random.default_rng(0).integers(0, 255, (600, 900), np.uint8)
    for _ in range(3):
        page = document.new_page(width=400, height=400)
        page.insert_image((0, 100, 400, 400), stream=drawing.as_png(Image.fromarray(noise)))
        drawing.write(page, 30, 50, f"Account: {SECRET}")
    document.save(tmp_path / "a.pdf")
    job, pages, cursor = preview(server, tmp_path / "a.pdf", "highlight"), [], ""
    while cursor is not None:
        result = server.raw("preview_edit", **job, cursor=cursor)
        assert len(json.dumps(result)) <= 950_000
        answer = server.answer("preview_edit", result)
        pages, cursor = [*pages, answer["pages"]], answer["next_cursor"]
    assert len(pages) > 1
    assert [number for part in pages for number in part] == [1, 2, 3]


def signed_form():
    """With a field, a link, a note, a digital signature, and a picture of one over a printed word."""
    document = in_a_field()
    page = document[0]
    page.add_text_annot((230, 5), "Paid")
    page.insert_link({"kind": pymupdf.LINK_URI, "from": pymupdf.Rect(0, 0, 9, 9), "uri": "https://example.org"})
    page.insert_image((15, 15, 160, 38), stream=drawing.as_png(Image.new("LA", (145, 23), (0, 20))))
    signature = document.get_new_xref()
    document.update_object(signature, "<</Type/Sig/ByteRange[0 10 20 30]/Contents<00>>>")
    document.xref_set_key(document.pdf_catalog(), "Perms", f"<</DocMDP {signature} 0 R>>")
    return document


def assert_is_the_form(path):
    page = pymupdf.open(path)[0]
    assert [field.field_value for field in page.widgets()] == [SECRET]
    assert [link["uri"] for link in page.get_links()] == ["https://example.org"]
    assert next(page.annots()).info["content"] == "Paid"
    assert page.get_text().count(SECRET) == 1


def test_a_highlight_leaves_notes_and_fields_and_warns_of_the_signature(server, tmp_path):
    signed_form().save(tmp_path / "a.pdf")
    (warning,) = edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", operation="highlight")["warnings"]
    assert "digital signature" in warning
    assert_is_the_form(tmp_path / "b.pdf")


@pytest.mark.parametrize("is_scanned_over", [False, True])
def test_a_searchable_form_keeps_its_fields_links_and_notes(server, tmp_path, is_scanned_over):
    document = signed_form()
    if is_scanned_over:
        document[0].insert_image(document[0].rect, pixmap=document[0].get_pixmap(dpi=200, annots=False))
    document.save(tmp_path / "a.pdf")
    server.call("export_ocr", paths=[tmp_path / "a.pdf"], output_dir=tmp_path, formats=["pdf"], text_layer="never")
    assert_is_the_form(tmp_path / "a.pdf.ocr.pdf")
    assert pymupdf.open(tmp_path / "a.pdf.ocr.pdf")[0].get_text().count("36.78") == 1


def test_a_searchable_copy_warns_only_of_a_signature_that_is_there(tmp_path):
    def warnings(document, name):
        document.save(tmp_path / name)
        ref = PageRef(source_of(Guard(None), tmp_path / name), "", True, False, 1)
        return searchable_pdf(ref, Options(), [])[1]

    assert "digital signature" in warnings(signed_form(), "signed.pdf")[0]
    assert warnings(in_a_field(), "unsigned.pdf") == []


def test_erasing_spares_tightly_set_neighbours_and_other_pages(server, tmp_path):
    document = drawing.new_pdf()
    document.new_page()
    for page in document:
        drawing.write_lines(page, 30, 40, drawing.PROSE[:3], 10, leading=1.0)
    document.save(tmp_path / "a.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="tide")
    edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text="overnight", pages="1", password="tide")
    output, whole = pymupdf.open(tmp_path / "b.pdf"), " ".join(drawing.PROSE[:3])
    assert output.needs_pass
    assert output.authenticate("tide")
    assert [page.get_text().split() for page in output] == [whole.replace("overnight", "").split(), whole.split()]


def test_every_frame_of_a_tiff_is_kept(server, tmp_path):
    second = picture("receipt").copy()
    second.encoderinfo = {"dpi": (150, 150)}
    picture("letter").save(tmp_path / "a.tif", save_all=True, append_images=[second], dpi=(300, 300))
    edit(server, tmp_path / "a.tif", tmp_path / "b.tif")
    assert [frame.info["dpi"] for frame in ImageSequence.Iterator(Image.open(tmp_path / "b.tif"))] == [
        (300, 300),
        (150, 150),
    ]
    assert [each["text"].split() for each in server.call("batch_ocr", paths=[tmp_path / "b.tif"])["results"]] == [
        truth("letter").split(),
        REST,
    ]


@pytest.mark.parametrize("operation", ["highlight", "circle", "rectangle"])
@pytest.mark.parametrize("name", ["a.png", "a.pdf"])
def test_marks_are_drawn_around_the_words_and_leave_them(server, tmp_path, operation, name):
    (picture("receipt") if name == "a.png" else turned()).save(tmp_path / name)
    output = tmp_path / f"out-{name}"
    edit(server, tmp_path / name, output, operation=operation)
    (match,) = server.call("find_text", path=tmp_path / name, text=SECRET)["matches"]
    result = server.raw("view_page", path=output)
    ys, xs = np.nonzero(np.ptp(np.asarray(pictures_of(result)[0]), axis=2) > 100)
    middle = np.array([xs.min() + xs.max(), ys.min() + ys.max()]) / 2 / server.answer("view_page", result)["scale"]
    assert np.abs(middle - np.reshape(match["bbox"], (2, 2)).mean(axis=0)).max() < 6
    assert server.call("find_text", path=output, text=SECRET)["count"] == 1


def test_a_commit_never_replaces_the_source_and_dies_with_it(server, tmp_path):
    source = shutil.copy(FIXTURES / "receipt.png", tmp_path / "a.png")
    (tmp_path / "taken.png").write_text("mine")
    job = preview(server, source)
    token = {"preview_token": server.call("preview_edit", **job)["preview_token"]}
    assert server.error("commit_edit", **token, output_path=source, overwrite=True).code == "output_exists"
    assert server.error("commit_edit", **token, output_path=tmp_path / "taken.png").code == "output_exists"
    assert server.error("commit_edit", **token, output_path=tmp_path / "b.docx").code == "invalid_argument"
    assert server.call("commit_edit", **token, output_path=tmp_path / "taken.png", overwrite=True)["count"] == 1
    shutil.copy(FIXTURES / "letter.png", source)
    assert server.error("commit_edit", **token, output_path=tmp_path / "b.png").code == "expired"
    assert server.error("preview_edit", **job).code == "expired"


def test_a_token_expires(monkeypatch):
    held, now = handles.Handles(), handles.time.monotonic()
    held.put("token", "plan")
    assert held.get("token") == "plan"
    monkeypatch.setattr(handles.time, "monotonic", lambda: now + handles.LIFE_SECONDS + 1)
    assert held.get("token") is None


def test_a_commit_fails_if_the_words_are_still_there(server, monkeypatch):
    path = FIXTURES / "receipt.png"
    x0, y0, x1, y1 = server.call("find_text", path=path, text=SECRET)["matches"][0]["bbox"]
    mark = Mark(1, *picture("receipt").size, (((x0, y0), (x1, y0), (x1, y1), (x0, y1)),), SECRET, "erase")
    monkeypatch.setattr(applying, "edited_image", lambda *_: path.read_bytes())
    with pytest.raises(OcrError, match="could still be read"):
        applying.commit(PageRef(source_of(Guard(None), path), "", False, False, 1), "", [mark], "out.png")


LOST = "Other words lay under the erased ones, and went with them, on page(s) 1."


def watermarked(text, angle=20, rotation=0):
    page, start = drawing.new_pdf(420, 200)[0], pymupdf.Point(60, 150 if angle else 70)
    drawing.write_lines(page, 20, 30, drawing.wrap(" ".join(drawing.PROSE[:8]), 380))
    page.insert_text(start, text, fontsize=30, color=0.8, morph=(start, pymupdf.Matrix(angle)))
    page.set_rotation(rotation)
    return page


def assert_shows(path, expected):
    assert np.abs(pixels_of(path) - drawing.scan(expected, 300)).max() < 40
    assert sorted(pymupdf.open(path)[0].get_text().split()) == sorted(expected.get_text().split())


@pytest.mark.parametrize(("angle", "rotation"), [(20, 0), (0, 0), (20, 90)])
def test_a_word_of_a_watermark_goes_and_the_text_under_it_stays(server, tmp_path, angle, rotation):
    watermarked(f"For {SECRET}", angle, rotation).parent.save(tmp_path / "a.pdf")
    assert LOST not in edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text=SECRET)["warnings"]
    assert_shows(tmp_path / "b.pdf", watermarked("For", angle, rotation))


def test_a_watermark_that_is_also_drawn_is_painted_over_with_a_warning(server, tmp_path):
    page, outline = watermarked(SECRET), drawing.new_pdf(420, 200)[0]
    start = pymupdf.Point(60, 150)
    outline.insert_text(start, SECRET, fontsize=30, color=0.5, render_mode=1, morph=(start, pymupdf.Matrix(20)))
    page.insert_image(page.rect, pixmap=outline.get_pixmap(dpi=300, alpha=True), overlay=False)
    page.parent.save(tmp_path / "a.pdf")
    assert LOST in edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text=SECRET)["warnings"]
    assert pixels_of(tmp_path / "b.pdf")[350:600, 300:900].min() == 255


def test_an_outlined_watermark_goes_from_behind_the_text(server, tmp_path):
    page, start = watermarked(""), pymupdf.Point(60, 180)
    style = {"color": 0.5, "fill": 0.9, "render_mode": 2, "border_width": 0.02, "overlay": False}
    page.insert_text(start, SECRET, fontsize=40, morph=(start, pymupdf.Matrix(30)), **style)
    page.parent.save(tmp_path / "a.pdf")
    edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text=SECRET)
    assert_shows(tmp_path / "b.pdf", watermarked(""))


def test_a_watermark_that_ocr_missed_on_a_scan_is_named(server, tmp_path):
    page, start = drawing.scanned_pdf([picture("receipt")])[0], pymupdf.Point(60, 150)
    page.insert_text(start, SECRET, fontsize=20, fill_opacity=0.1, morph=(start, pymupdf.Matrix(45)))
    page.parent.save(tmp_path / "a.pdf")
    warnings = edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text_layer="never", anchor="Account")["warnings"]
    assert f"The same words are still printed, unselected, on page(s) 1. {ERASE_AGAIN}" in warnings


def test_a_word_goes_with_its_drop_capital(server, tmp_path):
    def paragraph(capital, rest):
        page = drawing.new_pdf(320, 100)[0]
        page.insert_text((20, 44), capital, fontsize=34)
        page.insert_text((46, 30), rest)
        page.insert_text((46 + pymupdf.get_text_length("obinson "), 30), "begins work on the north quay")
        page.insert_text((46, 44), "and will close two berths for six weeks, so")
        page.insert_text((20, 58), "owners should move their boats before then.")
        return page

    paragraph("R", "obinson").parent.save(tmp_path / "a.pdf")
    edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text="Robinson")
    assert_shows(tmp_path / "b.pdf", paragraph("", ""))


def test_arabic_digits_keep_their_order_in_the_invisible_text(server, tmp_path):
    page = drawing.new_pdf(420, 200)[0]
    page.insert_htmlbox((20, 20, 400, 80), f"<p>The fee of {SECRET} is</p><p>١٢٣٤</p>")
    page.parent.save(tmp_path / "a.pdf")
    edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf", text=SECRET)
    chars = [char for span in pymupdf.open(tmp_path / "b.pdf")[0].get_texttrace() for char in span["chars"]]
    from_the_left = [chr(char[0]) for char in sorted(chars, key=lambda char: char[2])]
    assert "".join(filter(str.isdigit, from_the_left)) == "١٢٣٤"
