import json
import re
import shutil

import numpy as np
import pymupdf
import pytest
from lxml import etree
from PIL import ExifTags, Image

from fixtures import drawing, make
from tests.pdf.pdf_support import remap
from tests.pipeline.scripts import lines_of, scan_of
from tests.support import (
    FIXTURES,
    assert_near,
    assert_reads,
    needs_program,
    needs_tesseract,
    output_of,
    picture,
    pictures_of,
    truth,
    word_box,
)

poppler = needs_program("pdftotext")


def rendered(path, dpi=100):
    return np.asarray(drawing.scan(pymupdf.open(path)[0], dpi), int)


def test_a_tree_is_mirrored_in_every_format_and_resumed(server, tmp_path):
    (tmp_path / "sub").mkdir()
    shutil.copy(FIXTURES / "receipt.png", tmp_path / "a.png")
    shutil.copy(FIXTURES / "scanned.pdf", tmp_path / "sub" / "b.pdf")
    for name in ("empty.png", "notes.docx", "old.png.ocr.txt"):
        (tmp_path / name).touch()
    out = tmp_path / "out"
    job = {"paths": [tmp_path], "output_dir": out, "formats": ["txt", "json", "hocr", "alto", "pdf", "png"]}
    first = server.call("export_ocr", **job)
    names = [
        f"{stem}.ocr.{ending}" for stem in ("a.png", "sub/b.pdf") for ending in ("txt", "json", "hocr", "xml", "pdf")
    ]
    assert {path.relative_to(out).as_posix() for path in out.rglob("[!.]*.*")} == {
        *names,
        "a.png.ocr.png",
        "sub/b.pdf.ocr.p0001.png",
        "sub/b.pdf.ocr.p0002.png",
    }
    assert (first["written"], first["skipped"], [each["error"]["code"] for each in first["failures"]]) == (
        13,
        0,
        ["invalid_image"],
    )
    assert (first["passed_over_count"], first["passed_over"]) == (1, [str(tmp_path / "notes.docx")])
    assert "HARBOUR" not in json.dumps(first)
    assert (out / "a.png.ocr.txt").read_text() == truth("receipt") + "\n"
    stored = json.loads((out / "a.png.ocr.json").read_text())
    assert (stored["format"], stored["pages"][0]["lines"]) == (
        1,
        server.call("ocr_image", path=tmp_path / "a.png", detail="words")["lines"],
    )
    for ending in ("txt", "hocr", "xml"):
        assert (
            server.call(
                "evaluate_accuracy",
                ocr_path=out / f"sub/b.pdf.ocr.{ending}",
                ground_truth_path=FIXTURES / "scanned.gt.txt",
                pages="2",
            )["cer"]
            == 0
        )
    (out / "a.png.ocr.txt").write_text("mine")
    (out / "a.png.ocr.xml").unlink()
    again = server.call("export_ocr", **job)
    assert (again["count"], again["written"], again["skipped"], (out / "a.png.ocr.txt").read_text()) == (
        3,
        1,
        12,
        "mine",
    )
    assert "overwrite" in again["hint"]
    assert server.call("export_ocr", **job, overwrite=True)["written"] == 13


def test_exporting_beside_the_sources_never_reads_exports_or_replaces_a_source(server, tmp_path):
    shutil.copy(FIXTURES / "receipt.png", tmp_path / "a.png")
    job = {"output_dir": tmp_path, "formats": ["pdf"], "overwrite": True}
    assert [server.call("export_ocr", paths=[tmp_path], **job)["count"] for _ in range(2)] == [1, 1]
    result = server.call("export_ocr", paths=[tmp_path / "a.png", tmp_path / "a.png.ocr.pdf"], **job)
    assert result["failures"][0]["error"]["code"] == "output_exists"


def test_our_own_chinese_markup_scores_no_error_against_our_text(server, tmp_path):
    scan_of([*lines_of("zh"), "船在2024年用 GPS 导航"]).save(tmp_path / "a.png")
    server.call("export_ocr", paths=[tmp_path / "a.png"], output_dir=tmp_path, formats=["txt", "hocr", "alto"])
    assert "2024年" in (tmp_path / "a.png.ocr.txt").read_text("utf-8")
    for ending in ("hocr", "xml"):
        job = {"ocr_path": tmp_path / f"a.png.ocr.{ending}", "ground_truth_path": tmp_path / "a.png.ocr.txt"}
        assert server.call("evaluate_accuracy", **job)["cer"] == 0


def test_markup_in_a_document_stays_text(server, tmp_path):
    document, line = drawing.new_pdf(300, 80), '<b>"Salt" & tar</b>'
    drawing.write(document[0], 20, 40, line)
    document.save(tmp_path / "a.pdf")
    server.call("export_ocr", paths=[tmp_path / "a.pdf"], output_dir=tmp_path, formats=["hocr", "alto"])
    assert " ".join(each.get("CONTENT") for each in etree.parse(tmp_path / "a.pdf.ocr.xml").iter("{*}String")) == line
    assert "".join(etree.parse(tmp_path / "a.pdf.ocr.hocr").find("{*}body").itertext()).strip() == line


@pytest.fixture
def searchable(server, tmp_path):
    def searchable(document, name, save=None, **arguments):
        document.save(tmp_path / name, **(save or {}))
        assert (
            server.call("export_ocr", paths=[tmp_path / name], output_dir=tmp_path, formats=["pdf"], **arguments)[
                "written"
            ]
            == 1
        )
        return tmp_path / f"{name}.ocr.pdf"

    return searchable


def old_layer():
    document = drawing.scanned_pdf([picture("letter")])
    drawing.write(document[0], 30, 40, "Tlie liarbonr", render_mode=3)
    drawing.write(document[0], 30, 175, "Received 14 March")
    return document, truth("letter") + " Received 14 March"


def turned():
    document = drawing.scanned_pdf([picture("letter")])
    document[0].set_cropbox(pymupdf.Rect(15, 10, 410, 170))
    document[0].set_rotation(90)
    return document, truth("letter")


SOURCES = {
    "old layer and stamp": old_layer,
    "turned and cropped": turned,
    "born digital": lambda: (make.letter()[0].parent, truth("letter")),
    "broken font": lambda: (remap(make.receipt()[0].parent, lambda char: chr(ord(char) + 3)), truth("receipt")),
}


@poppler
@pytest.mark.parametrize("source", SOURCES)
def test_a_searchable_pdf_looks_the_same_and_has_its_text_once(searchable, tmp_path, source):
    document, text = SOURCES[source]()
    output = searchable(document, "a.pdf")
    assert sorted(output_of("pdftotext", output, "-").split()) == sorted(text.split())
    assert np.abs(rendered(output, 300) - rendered(tmp_path / "a.pdf", 300)).mean() <= (source == "broken font")


@poppler
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "turned.jpg", "sideways.png"])
def test_invisible_words_lie_on_the_printed_ones(server, searchable, tmp_path, name):
    tags, page = Image.Exif(), picture("receipt")
    tags[ExifTags.Base.Orientation] = 6 if name == "turned.jpg" else 1
    output = searchable(
        page if name[0] == "a" else page.rotate(90, expand=True), name, {"dpi": (144, 144), "exif": tags}
    )
    found = re.search(
        r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">36.78', output_of("pdftotext", "-bbox", output, "-")
    )
    seen = server.call("ocr_image", path=tmp_path / name, detail="words")
    assert_near([2 * float(edge) for edge in found.groups()], word_box(seen, "36.78"))
    assert (
        np.abs(rendered(output, 144) - np.asarray(page.rotate(90 * (name == "sideways.png"), expand=True))).mean() < 1
    )


@poppler
@pytest.mark.parametrize(
    "language", ["cs", "zh", *(pytest.param(code, marks=needs_tesseract(code)) for code in ("ru", "ar"))]
)
def test_a_searchable_pdf_holds_any_script(server, searchable, tmp_path, language):
    output = searchable(scan_of(lines_of(language)), "a.png")
    text = re.sub("[\u202a-\u202c]", "", output_of("pdftotext", output, "-"))
    assert_reads(text, server.call("ocr_image", path=tmp_path / "a.png")["text"], 0)


def test_a_searchable_copy_keeps_its_password(searchable):
    locked = {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "user_pw": "tide"}
    output = pymupdf.open(searchable(drawing.scanned_pdf([picture("receipt")]), "a.pdf", locked, password="tide"))
    assert output.needs_pass
    assert output.authenticate("tide")
    assert "36.78" in output[0].get_text()


def test_a_broken_signature_is_in_the_exports_warnings(server, tmp_path):
    document = drawing.scanned_pdf([picture("receipt")])
    field = pymupdf.Widget()
    field.field_type, field.field_name = pymupdf.PDF_WIDGET_TYPE_SIGNATURE, "clerk"
    field.rect = pymupdf.Rect(200, 200, 250, 215)
    value = "<</Type/Sig/Filter/Adobe.PPKLite/ByteRange[0 10 20 10]/Contents<00>>>"
    document.xref_set_key(document[0].add_widget(field).xref, "V", value)
    document.xref_set_key(document.pdf_catalog(), "AcroForm/SigFlags", "3")
    document.save(tmp_path / "a.pdf")
    result = server.call("export_ocr", paths=[tmp_path / "a.pdf"], output_dir=tmp_path, formats=["pdf"])
    assert result["file_warning_count"] == 1
    assert "signature" in result["warnings"][0]["warning"]


def test_view_page_shows_a_region_and_draws_boxes(server):
    path = FIXTURES / "receipt.png"
    box = word_box(server.call("ocr_image", path=path, detail="words"), "36.78")
    (region,) = pictures_of(server.raw("view_page", path=path, bbox=box))
    assert region.size == (4 * (box[2] - box[0]), 4 * (box[3] - box[1]))
    (whole,) = pictures_of(server.raw("view_page", path=path, overlay="words"))
    assert whole.getpixel((box[0] - 1, box[1] + 9)) == (220, 30, 30)
    assert server.error("view_page", path=path, bbox=[5000, 0, 6000, 10]).code == "invalid_argument"


@needs_tesseract()
def test_view_page_numbers_the_disputes(server):
    disputes = server.call("view_page", path=FIXTURES / "worn.jpg", overlay="disputes")["disputes"]
    assert (disputes[0]["label"], set(disputes[0]["readings"])) == ("1", {"rapidocr", "tesseract"})
