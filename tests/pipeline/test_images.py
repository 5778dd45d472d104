import re

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from fixtures import drawing
from tests.support import FIXTURES, assert_near, assert_reads, needs_tesseract, picture, truth, word_box

pillow_heif.register_heif_opener()
LETTER = truth("letter").partition("\n\n")[0]


def letter():
    """Its first paragraph, which is read in half the time."""
    return picture("letter").crop((0, 0, 1167, 236))


@pytest.fixture(scope="module")
def clean(server, tmp_path_factory):
    letter().save(path := tmp_path_factory.mktemp("clean") / "letter.png")
    return server.call("ocr_image", path=path, detail="words")


def test_a_clean_page_reads_exactly_with_boxes_on_its_ink(clean):
    assert clean["text"] == LETTER
    assert (clean["width"], clean["height"], clean["rotation"]) == (*letter().size, 0)
    assert (clean["engine"], clean["source"], clean["warnings"], clean["lang"]) == ("rapidocr", "ocr", [], "en")
    rest = letter().copy()
    for line in clean["lines"]:
        for word in line["words"]:
            assert rest.crop(word["bbox"]).getextrema()[0] < 100
            ImageDraw.Draw(rest).rectangle(word["bbox"], fill=255)
    assert rest.getextrema()[0] > 128


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.heic", "HEIF"),
        ("a.webp", "WEBP"),
        ("a.jp2", "JPEG2000"),
        ("a.bmp", "BMP"),
        ("a.gif", "GIF"),
        ("a.JPG", "JPEG"),
        ("a.jpg", "PNG"),
        ("a.pdf", "PNG"),
        ("a", "TIFF"),
    ],
)
def test_the_format_comes_from_the_content(read, name, kind):
    assert_reads(read(letter().convert("RGB"), name, {"format": kind})["text"], LETTER)


@pytest.mark.parametrize("name", ["photo.jpg", "photo.tif", "photo.heic"])
def test_exif_rotation_is_applied(read, clean, name):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    page = read(letter().convert("RGB").rotate(90, expand=True), name, {"exif": tags.tobytes()})
    assert_reads(page["text"], LETTER)
    assert (page["width"], page["rotation"]) == (clean["width"], 0)
    assert_near(word_box(page, "harbour"), word_box(clean, "harbour"))


def lettering(colour):
    page = Image.new("RGBA", letter().size, colour)
    page.putalpha(ImageOps.invert(letter()))
    return page


MODES = {
    "black on nothing": lambda: lettering("black"),
    "white on nothing": lambda: lettering("white"),
    "palette": lambda: letter().convert("RGB").quantize(8),
    "1-bit": lambda: letter().convert("1", dither=Image.Dither.NONE),
    "16-bit": lambda: Image.fromarray(np.asarray(letter(), np.uint16) * 200 + 9000),
    "cmyk": lambda: letter().convert("CMYK"),
    "light on dark": lambda: ImageOps.invert(letter()),
    "faded": lambda: letter().point(lambda value: 200 + value // 6),
    "red on green": lambda: ImageOps.colorize(letter(), (230, 30, 30), (0, 150, 20)),
}


@pytest.mark.parametrize(
    ("mode", "engine"),
    [
        *((mode, "auto") for mode in MODES),
        *(pytest.param(mode, "tesseract", marks=needs_tesseract()) for mode in ("16-bit", "light on dark", "faded")),
    ],
)
def test_every_pixel_mode_reads_the_same(read, mode, engine):
    assert_reads(read(MODES[mode](), "page.tif" if mode == "cmyk" else "page.png", engine=engine)["text"], LETTER)


def test_a_fax_gets_square_pixels_and_boxes_on_its_own(read, clean):
    page = letter()
    fax = page.resize((page.width, page.height * 98 // 204), Image.Resampling.BOX).point(
        lambda value: 255 * (value > 150), "1"
    )
    result = read(fax, "fax.tif", {"dpi": (204, 98), "compression": "group3"})
    assert_reads(result["text"], LETTER)
    x0, y0, x1, y1 = word_box(clean, "harbour")
    assert result["height"] == fax.height
    assert_near(word_box(result, "harbour"), (x0, y0 * 98 / 204, x1, y1 * 98 / 204))


def test_every_frame_of_a_tiff_is_a_page(server, read, tmp_path):
    first = read(letter(), "two.tif", {"save_all": True, "append_images": [picture("receipt")]})
    assert first["page_count"] == 2
    assert "batch_ocr" in first["warnings"][0]
    results = server.call("batch_ocr", paths=[tmp_path / "two.tif"])["results"]
    assert [(each["page"], each["text"]) for each in results] == [(1, LETTER), (2, truth("receipt"))]
    assert "2 pages" in server.error("ocr_image", path=tmp_path / "two.tif", page=3).message


@pytest.mark.parametrize(
    ("angle", "engine"),
    [
        *((angle, "auto") for angle in (90, 180, 270, 10, -4, 1, 187, 96)),
        *(pytest.param(angle, "tesseract", marks=needs_tesseract()) for angle in (270, 1, 187)),
    ],
)
def test_turned_and_tilted_pages_read_the_same(read, clean, angle, engine):
    page = read(letter().rotate(angle, Image.Resampling.BICUBIC, True, fillcolor=255), engine=engine)
    assert_reads(page["text"], LETTER)
    assert page["rotation"] == 90 * round(angle / 90)
    mask = Image.new("L", letter().size)
    ImageDraw.Draw(mask).rectangle(word_box(clean, "harbour"), fill=255)
    assert_near(word_box(page, "harbour"), mask.rotate(angle, expand=True).getbbox(), 10)


def test_a_photographed_receipt_keeps_each_amount_beside_its_label(read):
    paper = np.asarray(picture("receipt"), np.float32) * 0.45 + 130
    height, width = paper.shape
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    view = cv2.getPerspectiveTransform(corners, np.float32([[190, 130], [830, 175], [905, 790], [95, 760]]))
    photo = cv2.warpPerspective(paper, view, (1000, 900), borderValue=70) * np.linspace(1, 0.55, 1000)
    text = read(Image.fromarray(photo.astype(np.uint8)), "photo.jpg")["text"]
    assert re.sub("\n+", "\n", text) == truth("receipt")


def test_a_very_tall_screenshot_gives_every_line_once(server, tmp_path):
    page = drawing.new_pdf(420, 20_000)[0]
    lines = [f"Entry {number} of the harbour log" for number in range(100, 298)]
    drawing.write_lines(page, 20, 60, lines, 14, "helv", leading=7.15)
    drawing.scan(page, 72).save(tmp_path / "tall.png")
    text = server.call("ocr_image", path=tmp_path / "tall.png", detail="text")["text"]
    assert [line for line in text.splitlines() if line] == lines


def test_a_large_sheet_of_small_print_gives_every_line_once(server, tmp_path):
    page = drawing.new_pdf(5200, 3600)[0]
    labels = {(x, y): f"Berth {x + y // 100} east quay" for x in range(100, 5000, 730) for y in range(100, 3600, 470)}
    for (x, y), label in labels.items():
        drawing.write(page, x, y, label, 15, "helv")
    drawing.scan(page, 72).save(tmp_path / "sheet.png")
    text = server.call("ocr_image", path=tmp_path / "sheet.png", detail="text")["text"]
    assert sorted(re.findall(r"Berth \d+ east quay", text)) == sorted(labels.values())


@pytest.mark.parametrize("word", ["36.78", "Winterbourne", "7", "No", "a tightly cropped line of several words"])
@pytest.mark.parametrize("size", [14, 60, 240])
def test_a_crop_with_no_margin_gives_its_word(read, word, size):
    page = drawing.new_pdf(6000, 400)[0]
    drawing.write(page, 20, 300, word, size, "helv")
    whole = drawing.scan(page, 72)
    result = read(whole.crop(ImageOps.invert(whole).getbbox()))
    assert (result["text"], result["rotation"]) == (word, 0)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (1200, 1600)])
def test_a_blank_page_is_empty_without_a_warning(read, size):
    page = read(Image.new("L", size, 250))
    assert (page["ok"], page["text"], page["warnings"], page["mean_confidence"]) == (True, "", [], None)


def test_an_inked_page_that_gives_no_text_warns(read):
    page = Image.new("L", (900, 900), 255)
    ImageDraw.Draw(page).line([tuple(point) for point in np.random.default_rng(0).integers(100, 800, (40, 2))], 0, 3)
    result = read(page)
    assert result["text"] == ""
    assert "ink" in result["warnings"][0]


def test_preprocess_cleans_a_speckled_page_and_says_what_it_did(read):
    pixels = np.array(letter().rotate(0.8, Image.Resampling.BICUBIC, fillcolor=255))
    specks = np.random.default_rng(0).random(pixels.shape)
    pixels[specks < 0.06], pixels[specks > 0.94] = 0, 255
    page = read(Image.fromarray(pixels), preprocess=True)
    assert_reads(page["text"], LETTER)
    assert page["applied"] == ["grey", "denoise", "even lighting", "deskew"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"/etc/passwd\n", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n", "not an image"),
        (None, "cut short"),
    ],
)
def test_a_bad_image_names_its_cause(server, tmp_path, data, cause):
    (tmp_path / "bad.png").write_bytes((FIXTURES / "letter.png").read_bytes()[:9000] if data is None else data)
    error = server.error("ocr_image", path=tmp_path / "bad.png")
    assert error.code == "invalid_image"
    assert cause in error.message


def test_a_tiff_that_is_cut_short_does_not_lose_pages_silently(server, tmp_path):
    path = tmp_path / "cut.tif"
    letter().save(path, save_all=True, append_images=[picture("receipt")] * 3, compression="tiff_lzw")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    results = server.call("batch_ocr", paths=[path])["results"]
    assert results[0]["text"] == LETTER
    assert results[-1]["error"]["code"] == "invalid_image"


def test_too_many_pixels_are_refused_from_the_header(server, tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255\n")
    assert server.error("ocr_image", path=tmp_path / "huge.pgm").code == "too_large"


@pytest.mark.parametrize("engine", ["auto", pytest.param("tesseract", marks=needs_tesseract())])
def test_a_shadow_is_evened_out_by_default(read, engine):
    pixels = (0.4 * np.asarray(letter()) + 150) * np.linspace(1, 0.25, letter().width)
    page = read(Image.fromarray(pixels.astype(np.uint8)), engine=engine)
    assert_reads(page["text"], LETTER)
    assert page["applied"] == ["even lighting"]


@pytest.mark.parametrize("preprocess", [False, True])
def test_a_dark_banner_with_white_letters_survives(read, preprocess):
    page = picture("receipt").copy()
    page.paste(ImageOps.invert(page.crop((0, 40, page.width, 160))), (0, 40))
    assert read(page, preprocess=preprocess)["text"] == truth("receipt")


def test_a_hot_pixel_does_not_darken_a_16_bit_page(read):
    pixels = np.asarray(letter(), np.uint16) * 4
    pixels[3, 3] = 65535
    assert read(Image.fromarray(pixels), "page.tif")["text"] == LETTER
