"""What a vision model is shown."""

import io

from PIL import Image

from ocr_eval_mcp.imaging.page_image import resized
from ocr_eval_mcp.pipeline.page_input import PageInput

QUALITY = 92


def picture_for_model(given: PageInput, rotation: int, longest_side: int) -> bytes:
    """A JPEG of the upright page, in colour and not cleaned, with none of the file's metadata. It is never enlarged."""
    page_image = given.load(grey=False)
    pixels = page_image.turned(rotation).pixels if rotation else page_image.pixels
    height, width = pixels.shape[:2]
    if (scale := longest_side / max(width, height)) < 1:
        pixels = resized(pixels, max(1, round(width * scale)), max(1, round(height * scale)))
    file = io.BytesIO()
    Image.fromarray(pixels).convert("RGB").save(file, "JPEG", quality=QUALITY, subsampling=0)
    given.ref.source.require_unchanged()
    return file.getvalue()
