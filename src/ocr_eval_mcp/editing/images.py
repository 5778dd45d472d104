"""Marks on pictures."""

import io
from collections.abc import Sequence
from pathlib import PurePath

from PIL import Image, ImageChops, ImageDraw

from ocr_eval_mcp.editing.eraser import erase
from ocr_eval_mcp.editing.marks import Mark, erasing
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.imaging.decode import load_picture
from ocr_eval_mcp.imaging.header import FORMATS
from ocr_eval_mcp.job_types import PageRef

RED, YELLOW = (220, 30, 30), (255, 235, 60)


def marked(picture: Image.Image, marks: Sequence[Mark]) -> Image.Image:
    info, erased = picture.info, erasing(marks)
    picture = picture.convert(picture.mode if len(erased) == len(marks) else "RGB")
    _erase_all(picture, erased)
    if highlights := [mark for mark in marks if mark.operation == "highlight"]:
        tint = Image.new("RGB", picture.size, "white")
        for outline in (outline for mark in highlights for outline in mark.outlines(*picture.size)):
            ImageDraw.Draw(tint).polygon(outline, fill=YELLOW)
        picture = ImageChops.multiply(picture, tint)
    for mark in marks:
        if mark.operation in ("circle", "rectangle"):
            for outline in mark.outlines(*picture.size):
                ImageDraw.Draw(picture).line([*outline, *outline[:2]], RED, max(2, max(picture.size) // 600), "curve")
    picture.info = info
    return picture


def _erase_all(picture: Image.Image, marks: Sequence[Mark]) -> None:
    """Fills come last, since the eraser would take one for the ink of other words."""
    black = []
    for mark in marks:
        if not mark.is_region:
            for box, padded in zip(mark.boxes(*picture.size), mark.outlines(*picture.size), strict=True):
                patch = erase(picture, box, padded)
                if patch and mark.fill == "black":
                    black.append(patch)
    for corner, mask in black:
        picture.paste("black", corner, mask)
    for mark in marks:
        if mark.is_region:
            ImageDraw.Draw(picture).polygon(mark.outlines(*picture.size)[0], fill=mark.fill)


def edited_image(ref: PageRef, marks: Sequence[Mark], name: str) -> bytes:
    """Only pixels and resolution are written, so no thumbnail or metadata comes along."""
    kind = Image.registered_extensions().get(PurePath(name).suffix.lower())
    if kind not in FORMATS or (ref.page_count > 1 and kind != "TIFF"):
        hint = (
            "End output_path in .tif, which holds several pages."
            if ref.page_count > 1
            else "End output_path in .png, .jpg or .tif."
        )
        raise OcrError("invalid_argument", f"This picture cannot be saved as {name}.", hint)
    first, *rest = (
        marked(load_picture(ref.source, number), [mark for mark in marks if mark.page == number])
        for number in range(1, ref.page_count + 1)
    )
    options = {"dpi": first.info["dpi"]} if "dpi" in first.info else {}
    if kind == "TIFF":
        for frame in rest:
            frame.encoderinfo = {"dpi": frame.info.get("dpi")}
        options |= {"save_all": True, "append_images": rest, "compression": "tiff_adobe_deflate"}
    else:
        first, options = first.convert("L") if first.mode == "1" and kind != "PNG" else first, options | {"quality": 95}
    return saved(first, kind, **options)


def saved(picture: Image.Image, kind: str, **options: object) -> bytes:
    data = io.BytesIO()
    picture.save(data, kind, **options)
    return data.getvalue()
