import numpy as np
import pymupdf
import pytest
from PIL import Image

from fixtures import drawing, make
from tests.support import FIXTURES, run_cli


def erase(server, path, output, **options):
    token = server.call("preview_edit", path=path, operation="erase", **options)["preview_token"]
    return server.call("commit_edit", preview_token=token, output_path=output)


@pytest.mark.parametrize(("fill", "shade"), [("white", 255), ("black", 0)])
def test_a_region_of_a_pdf_goes_with_its_drawing_and_its_text(server, tmp_path, fill, shade):
    page = make.receipt()[0]
    page.draw_bezier((30, 195), (60, 160), (90, 215), (150, 180))
    page.parent.save(tmp_path / "a.pdf")
    result = erase(server, tmp_path / "a.pdf", tmp_path / "b.pdf", bbox=[30, 358, 400, 999], dpi=144, fill=fill)
    erased = pymupdf.open(tmp_path / "b.pdf")[0]
    assert result["verified"]
    assert set(np.unique(np.asarray(drawing.scan(erased, 144))[362:436, 34:396])) == {shade}
    assert "Winterbourne" not in erased.get_text()
    assert "TOTAL" in erased.get_text()


def test_a_region_of_an_image_is_all_that_changes(server, tmp_path):
    erase(server, FIXTURES / "receipt.png", tmp_path / "b.png", bbox=[40, 50, 300, 100], fill="black")
    before, after = (np.array(Image.open(path).convert("L")) for path in (FIXTURES / "receipt.png", tmp_path / "b.png"))
    before[50:101, 40:301] = 0
    assert np.array_equal(before, after)
    assert erase(server, FIXTURES / "receipt.png", tmp_path / "b.jpg", bbox=[43, 51, 300, 100])["verified"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"bbox": [1, 2, 3]}, "four"),
        ({"bbox": [1, 2, 30, 40]}, "pages"),
        ({"bbox": [9000, 0, 9100, 9], "pages": "1"}, "pixels"),
    ],
)
def test_a_bad_region_is_refused(server, arguments, said):
    error = server.error("preview_edit", path=FIXTURES / "scanned.pdf", operation="erase", **arguments)
    assert said in error.message + error.hint


def test_the_command_blacks_out_patterns_and_a_region(server, tmp_path):
    page = drawing.new_pdf(360, 130)[0]
    lines = ["Write to ann.miller@example.org today", "IBAN DE89 3704 0044 0532 0130 00 please", "Signed by Ann"]
    drawing.write_lines(page, 20, 30, lines, 12, "helv", leading=2.5)
    drawing.scan(page).save(tmp_path / "a.png")
    options = ("--patterns=email,iban", "--bbox=40,210,400,270", "--fill=black", "--operation=erase")
    assert run_cli("edit", tmp_path / "a.png", *options, "--output", tmp_path / "b.png").returncode == 0
    assert np.asarray(Image.open(tmp_path / "b.png"))[65:80, 200:500].max() == 0
    text = server.call("ocr_image", path=tmp_path / "b.png")["text"]
    assert [word for word in text.split() if word.isalnum()] == ["Write", "to", "today", "IBAN", "please"]
