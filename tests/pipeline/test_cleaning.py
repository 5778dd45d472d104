"""Noise and colour, dealt with unasked on the pages that gain by it."""

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from fixtures import drawing
from ocr_eval_mcp.imaging.decode import LARGE_JPEG
from tests.pipeline.scripts import scan_of
from tests.support import assert_reads

LINES = [line[:50].rpartition(" ")[0] for line in drawing.PROSE[:6]]
NOTICE = "Payment of 418.20 is overdue"
# Print and ground of about the same brightness.
COLOURS = {"red on green": ((230, 30, 30), (0, 150, 20)), "blue on brown": ((40, 110, 250), (170, 90, 30))}


def with_specks(pixels, random):
    specks = cv2.dilate((random.random(pixels.shape) < 0.01).astype(np.uint8), np.ones((2, 2)))
    return np.where(specks, 30, pixels)


def with_grain(pixels, random):
    return random.normal(0.4 * pixels + 90, 38)


@pytest.mark.parametrize("damage", [with_specks, with_grain])
def test_noise_is_cleaned_unasked(read, damage):
    pixels = damage(np.asarray(scan_of(LINES)), np.random.default_rng(0))
    page = read(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
    assert "denoise" in page["applied"]
    assert_reads(page["text"], " ".join(LINES))


def test_a_clean_page_with_a_highlight_is_left_alone(read):
    pixels = np.array(scan_of(LINES).convert("RGB"))
    pixels[70:130, 60:700, 2] = 0
    page = read(Image.fromarray(pixels))
    assert not page.get("applied")
    assert page["text"].splitlines() == LINES


@pytest.mark.parametrize("name", ["page.png", "page.jpg", "page.pdf"])
@pytest.mark.parametrize("colours", COLOURS)
def test_coloured_print_on_part_of_a_page_is_read(server, tmp_path, colours, name):
    picture = scan_of([*LINES, "", "", ""]).convert("RGB")
    picture.paste(ImageOps.colorize(scan_of([NOTICE]).crop((20, 30, 800, 160)), *COLOURS[colours]), (40, 560))
    picture.save(tmp_path / name, resolution=220)
    [page] = server.call("batch_ocr", paths=[tmp_path / name])["results"]
    assert [line for line in page["text"].splitlines() if line] == [*LINES, NOTICE]


def test_a_large_coloured_word_is_read(read):
    picture, stamp = scan_of([*LINES[:2], "", "", ""]).convert("RGB"), drawing.new_pdf(160, 60)[0]
    drawing.write(stamp, 15, 42, "VOID", 28, "helv")
    picture.paste(ImageOps.colorize(drawing.scan(stamp, 200), *COLOURS["red on green"]), (40, 260))
    assert read(picture)["text"].split()[-1] == "VOID"


def test_coloured_print_that_touches_its_underline_is_read(read):
    picture = scan_of([*LINES, "", "", ""]).convert("RGB")
    notice = np.array(scan_of([NOTICE]).crop((20, 30, 800, 160)))
    inked = notice < 128
    baseline = np.flatnonzero(inked.sum(axis=1) > 0.4 * inked.sum(axis=1).max())[-1]
    notice[baseline : baseline + 3, slice(*np.flatnonzero(inked.any(axis=0))[[0, -1]])] = 0
    picture.paste(ImageOps.colorize(Image.fromarray(notice), *COLOURS["red on green"]), (40, 560))
    assert NOTICE in read(picture)["text"]


def test_coloured_print_in_a_large_photograph_on_its_side_is_read(server, tmp_path):
    picture = scan_of([*LINES, "", "", ""]).convert("RGB")
    notice = scan_of([NOTICE]).crop((20, 30, 800, 160))
    picture.paste(ImageOps.colorize(notice, *COLOURS["red on green"]), (40, 560))
    picture = ImageOps.scale(picture, (1.1 * LARGE_JPEG / picture.width / picture.height) ** 0.5)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "page.jpg", exif=exif)
    page = server.call("ocr_image", path=tmp_path / "page.jpg")
    assert [line for line in page["text"].splitlines() if line] == [*LINES, NOTICE]
