import shutil

import numpy as np
import pymupdf
import pytest
from PIL import ExifTags, Image, ImageSequence

from fixtures import drawing, make
from ocr_eval_mcp.editing import jobs
from ocr_eval_mcp.editing.marks import Mark
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.guard import Guard
from ocr_eval_mcp.orders import PageRef
from ocr_eval_mcp.runtime import tokens
from ocr_eval_mcp.services.places import source_of
from tests.support import FIXTURES, needs_program, needs_tesseract, output_of, picture, pictures_of, truth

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
    assert words == ([] if draw in (scan_with_old_layer, as_outlines) else REST)
    # Without the white paint, so that only what was really removed is missing.
    with pymupdf.open(output) as document:
        document.update_stream(
            document[0].get_contents()[-1],
            document.xref_stream(document[0].get_contents()[-1]).replace(b"1 g", b"1 g 0 0 0 0 re W n"),
        )
        document[0].set_rotation(0)
        drawing.scan(document[0], 300).save(tmp_path / "seen.png")
    assert output_of("tesseract", tmp_path / "seen.png", "-", "--psm", "6").split()[-3:] == REST[-3:]
    if draw is with_copies:
        assert pymupdf.open(output).metadata["author"] == "Harbour Stores"


def test_copies_that_nobody_can_see_go_too_and_those_in_print_are_named(server, tmp_path):
    document = make.receipt()[0].parent
    page = document.new_page()
    page.insert_text((50, 50), f"Printed {SECRET}")
    page.insert_text((50, 100), f"White {SECRET}", color=(1, 1, 1))
    page.insert_text((50, 150), f"Invisible {SECRET}", render_mode=3)
    page.insert_text((50, 200), f"Layer {SECRET}", oc=document.add_ocg("off", on=False))
    page.insert_text((50, 250), f"Boxed {SECRET}")
    page.draw_rect((80, 235, 200, 256), fill=(0, 0, 0))
    page.insert_text((50, 700), f"Cropped {SECRET}")
    page.set_cropbox((0, 0, 595, 400))
    document.embfile_add("rates.csv", b"rope,18.50")
    document.save(tmp_path / "a.pdf")
    removed, left = edit(server, tmp_path / "a.pdf", tmp_path / "b.pdf")["warnings"]
    assert ("hidden copy in the text (5)" in removed, "page(s) 2" in left) == (True, True)
    output = pymupdf.open(tmp_path / "b.pdf")
    output.xref_set_key(output.pdf_catalog(), "OCProperties", "null")
    output[1].set_cropbox(output[1].mediabox)
    assert pymupdf.open(stream=output.tobytes())[1].get_text().split() == [
        "Printed",
        SECRET,
        "White",
        "Invisible",
        "Layer",
        "Boxed",
        "Cropped",
    ]
    assert output.embfile_names() == ["rates.csv"]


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
    held, now = tokens.Tokens(), tokens.time.monotonic()
    held.put("token", "plan")
    assert held.get("token") == "plan"
    monkeypatch.setattr(tokens.time, "monotonic", lambda: now + tokens.LIFE_SECONDS + 1)
    assert held.get("token") is None


def test_a_commit_fails_if_the_words_are_still_there(server, monkeypatch):
    path = FIXTURES / "receipt.png"
    x0, y0, x1, y1 = server.call("find_text", path=path, text=SECRET)["matches"][0]["bbox"]
    mark = Mark(1, *picture("receipt").size, (((x0, y0), (x1, y0), (x1, y1), (x0, y1)),), SECRET, "erase")
    monkeypatch.setattr(jobs, "edited_image", lambda *_: path.read_bytes())
    with pytest.raises(OcrError, match="could still be read"):
        jobs.commit(None, PageRef(source_of(Guard(None), path), "", False, False, 1), "", [mark], "out.png")
