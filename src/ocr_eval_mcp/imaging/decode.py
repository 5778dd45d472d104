"""An image file's page as a viewer shows it."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from ocr_eval_mcp.fs.files import Source
from ocr_eval_mcp.imaging.header import open_image, page_frames, require_few_pixels, resolution
from ocr_eval_mcp.imaging.page_image import PageImage, Pixels, sample_step

WHITE_IS_ZERO = 0
# In pixels. Colour takes four bytes each, so a larger JPEG is decoded in grey, and in colour at half its size.
LARGE_JPEG = 20_000_000


@lru_cache(maxsize=4)
def _frames(source: Source) -> list[int]:
    with open_image(source) as image:
        return page_frames(image)


def load_picture(source: Source, page: int, grey: bool = False) -> Image.Image:
    """The page in mode 1, L or RGB, with EXIF applied. Its `info` holds only what `load_page_image` needs."""
    with open_image(source) as image:
        image.seek(_frames(source)[page - 1])
        require_few_pixels(image, source)
        colours = None
        if grey and image.mode == "RGB":
            is_large = image.format in ("JPEG", "MPO") and image.width * image.height > LARGE_JPEG
            colours = _colours_of_jpeg(source) if is_large else None
            image.draft("L" if is_large else "YCbCr", image.size)
        tags = image.getexif()
        dpi = resolution(image)
        swapped = tags.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        negative = image.format == "TIFF" and tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
        moves = image.format in ("GIF", "WEBP", "PNG") and getattr(image, "is_animated", False)
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        picture = _flattened(_eight_bit(image, negative))
        if grey and picture.mode not in ("1", "L"):
            colours = _colour_sample(picture)
        picture = picture if picture.mode in ("1", "L") else picture.convert("L" if grey else "RGB")
    picture.info = {"animated": moves} if colours is None else {"animated": moves, "colours": colours}
    if dpi:
        picture.info["dpi"] = dpi[::-1] if swapped else dpi
    return picture


def load_page_image(source: Source, page: int, grey: bool = True) -> PageImage:
    picture = load_picture(source, page, grey)
    page_image = PageImage.of(np.asarray(picture.convert("L") if picture.mode == "1" else picture))
    page_image = replace(page_image, colours=picture.info.get("colours"))
    if picture.info["animated"]:
        page_image = replace(page_image, warnings=("Only the first frame of this animation was read.",))
    across, down = picture.info.get("dpi", (1, 1))
    if grey and 1.2 < max(across, down) / min(across, down) < 4.5:
        return page_image.stretched(max(1, down / across), max(1, across / down))
    return page_image


def _colour_sample(picture: Image.Image) -> Pixels:
    step = sample_step(*picture.size)
    size = max(1, picture.width // step), max(1, picture.height // step)
    return np.asarray(picture.resize(size, Image.Resampling.NEAREST).convert("RGB"))


def _colours_of_jpeg(source: Source) -> Pixels:
    with open_image(source) as image:
        image.draft("RGB", (image.width // 2, image.height // 2))
        ImageOps.exif_transpose(image, in_place=True)
        return _colour_sample(image)


def _eight_bit(image: Image.Image, negative: bool) -> Image.Image:
    if image.mode == "LAB":
        return image.getchannel("L")
    if image.mode not in ("I", "F") and not image.mode.startswith("I;16"):
        return image
    values = np.nan_to_num(np.asarray(image, np.float32))
    # Scanners put 10 to 16 bits in these samples, so white is the brightest one, hot pixels aside.
    grey = cv2.convertScaleAbs(values, alpha=255 / (float(np.percentile(values, 99.99) or values.max()) or 1))
    return Image.fromarray(255 - grey if negative and image.mode != "F" else grey)


def _flattened(image: Image.Image) -> Image.Image:
    """On white, unless black or grey shows clearly more of the picture's edges."""
    if not image.has_transparency_data:
        return image
    image = image.convert("RGBA")
    if image.getchannel("A").getextrema()[0] == 255:
        return image
    sample = image.convert("LA").reduce(max(1, round((image.width * image.height / 2e6) ** 0.5)))

    def on(ground: int, picture: Image.Image, mode: str) -> Image.Image:
        canvas = Image.new("L", picture.size, ground).convert(mode)
        canvas.paste(picture.convert(mode), mask=picture.getchannel("A"))
        return canvas

    def edges(ground: int) -> int:
        pixels = np.asarray(on(ground, sample, "L"))
        return int(np.count_nonzero(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 70))

    return on(max(((255, 1.0), (0, 0.95), (128, 0.92)), key=lambda pair: edges(pair[0]) * pair[1])[0], image, "RGB")
