"""Drawn pages with known text, each damaged in its own seeded way."""

import io
import random

import numpy as np
from PIL import Image, ImageFilter

from fixtures.drawing import PROSE, new_pdf, scan, wrap, write, write_lines, write_rows


def prose(sentences, font, dpi):
    lines = wrap(" ".join(sentences), 400, 10, font)
    page = new_pdf(440, 40 + 14 * len(lines))[0]
    write_lines(page, 20, 30, lines, 10, font)
    return scan(page, dpi), "\n".join(lines)


def grainy(picture, blur, grain, light=1.0):
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(blur)), float)
    # The legacy generator, whose numbers NumPy promises not to change.
    noise = np.random.RandomState(1).normal(0, grain, pixels.shape)
    return Image.fromarray(np.clip((0.7 * pixels + 55) * light + noise, 0, 255).astype(np.uint8))


def two_tone(picture, threshold):
    return picture.point(lambda level: 255 if level > threshold else 0)


def compressed(picture, quality):
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=quality)
    return Image.open(data)


def blurred_book():
    picture, text = prose(PROSE[:12], "tiro", 100)
    return grainy(picture, 0.9, 12), text


def fax():
    picture, text = prose(PROSE[8:], "tiro", 110)
    return two_tone(grainy(picture, 0.5, 16), 150), text


def faint_typescript():
    picture, text = prose(PROSE[4:12], "cour", 130)
    return two_tone(grainy(picture, 0.6, 20), 150), text


def slanted_photo():
    picture, text = prose(PROSE[6:16], "tiit", 110)
    picture = picture.rotate(2.5, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    return compressed(grainy(picture, 0.8, 8, np.linspace(1, 0.6, picture.width)), 40), text


def small_columns():
    page, heading = new_pdf(460, 280)[0], "A Short History of the Harbour and Its Light"
    write(page, 60, 36, heading, 17, "tibo")
    sides = [wrap(" ".join(PROSE[at : at + 5]), 185, 10) for at in (0, 15)]
    for x, lines in zip((30, 240), sides, strict=True):
        write_lines(page, x, 66, lines, 10)
    return compressed(scan(page, 75), 35), "\n".join([heading, *sides[0], *sides[1]])


def worn_ledger():
    chance = random.Random(1)
    goods = [word for word in " ".join(PROSE).split() if len(word) > 6 and word.isalpha()]
    rows = [
        (name, f"{chance.randrange(10_000, 99_999)}", f"{chance.randrange(100, 99_999) / 100:.2f}")
        for name in goods[:24]
    ]
    page = new_pdf(260, 470)[0]
    write_rows(page, (20, 160, 240), 30, rows, 10)
    return grainy(scan(page, 85), 0.85, 14), "\n".join(map(" ".join, rows))
