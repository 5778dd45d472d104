"""What a file is, told from its first bytes, before anything big is allocated."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import pillow_heif
from PIL import Image, UnidentifiedImageError

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.files import Source

# Only these decoders see a user's file; Pillow would hand PostScript to Ghostscript.
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000", "PPM", "AVIF", "HEIF")
NEW_SUBFILE_TYPE, REDUCED_OR_MASK = 254, 0b101

pillow_heif.register_heif_opener()
# `require_few_pixels` applies our own limit.
Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module="PIL")


def is_pdf(source: Source) -> bool:
    with source.open() as file:
        start = file.read(1024)
    is_image = start.startswith((b"\x89PNG", b"\xff\xd8", b"II", b"MM"))
    return not is_image and (b"%PDF-" in start or (source.path.suffix.lower() == ".pdf" and not _is_image(source)))


def _is_image(source: Source) -> bool:
    try:
        with open_image(source):
            return True
    except OcrError:
        return False


@contextmanager
def open_image(source: Source) -> Iterator[Image.Image]:
    with source.open() as file:
        try:
            with Image.open(file, formats=FORMATS) as image:
                yield image
        except UnidentifiedImageError:
            cause = "is not an image or PDF" if source.size else "is empty"
            hint = "Use a PDF, or PNG, JPEG, TIFF, HEIC, WebP, AVIF, JPEG 2000, BMP, GIF or PNM."
            raise OcrError("invalid_image", f"{source.path} {cause}.", hint) from None
        # Pillow's decoders report damage through all of these.
        except (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, RuntimeError) as error:
            message = f"{source.path} is damaged or cut short ({error})."
            raise OcrError("invalid_image", message, "Copy, scan or export it again.") from None


def page_frames(image: Image.Image) -> list[int]:
    """The frames that are pages. Thumbnails are not, nor the further pictures of an animation or a phone photo."""
    if image.format != "TIFF":
        return [image.tell()]
    frames: list[int] = []
    for frame in range(limits.PAGES + 1):
        try:
            image.seek(frame)
        except EOFError:
            break
        except OSError, ValueError, SyntaxError, TypeError:
            # The damaged frame counts as a page, so that it fails where it can be seen.
            return [*frames, frame]
        if not image.getexif().get(NEW_SUBFILE_TYPE, 0) & REDUCED_OR_MASK:
            frames.append(frame)
    return frames or [0]


def resolution(image: Image.Image) -> tuple[float, float] | None:
    """Dots an inch across and down, if the file gives believable ones."""
    across, down = map(float, image.info.get("dpi") or (0, 0))
    return (across, down) if 50 <= across <= 10_000 and 50 <= down <= 10_000 else None


def require_few_pixels(image: Image.Image, source: Source) -> None:
    hint = "Scan or export it at a lower resolution, or cut it into parts."
    limits.require_within(image.width * image.height, limits.PIXELS, str(source.path), "pixels", hint)


def count_pages(source: Source) -> int:
    with open_image(source) as image:
        if image.format != "TIFF" or not getattr(image, "is_animated", False):
            require_few_pixels(image, source)
        return len(page_frames(image))
