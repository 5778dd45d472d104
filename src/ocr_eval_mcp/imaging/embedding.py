"""Pictures as a PDF holds them. It can take a JPEG's or a plain PNG's own bytes, which saves compressing them again."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import ExifTags, Image

from ocr_eval_mcp.fs.files import Source
from ocr_eval_mcp.imaging.decode import load_picture
from ocr_eval_mcp.imaging.header import open_image, resolution

_EXIF_TURNS = {None: 0, 1: 0, 3: 180, 6: 90, 8: 270}
_PNG_DEPTH_AT = 24


@dataclass(frozen=True)
class Embedded:
    data: bytes
    width: int
    height: int
    # 1, L, P or RGB.
    mode: str
    kind: str
    dpi: tuple[float, float] | None = None
    # Degrees clockwise by which a viewer has to turn it.
    turn: int = 0
    # For mode P: the colours as RGB, and the size of an index.
    palette: bytes = b""
    bits: int = 8

    def entries(self) -> dict[str, str]:
        """For its image dictionary."""
        colours, bits = 3 if self.mode == "RGB" else 1, 1 if self.mode == "1" else self.bits
        space = "/DeviceRGB" if colours == 3 else "/DeviceGray"
        if self.palette:
            space = f"[/Indexed/DeviceRGB {len(self.palette) // 3 - 1}<{self.palette.hex()}>]"
        png = {"DecodeParms": f"<</Predictor 15/Colors {colours}/BitsPerComponent {bits}/Columns {self.width}>>"}
        return (png if self.kind == "PNG" else {}) | {
            "Width": str(self.width),
            "Height": str(self.height),
            "ColorSpace": space,
            "BitsPerComponent": str(bits),
            "Filter": "/DCTDecode" if self.kind == "JPEG" else "/FlateDecode",
        }


def of_pixels(picture: Image.Image) -> Embedded:
    return Embedded(zlib.compress(picture.tobytes(), 1), *picture.size, picture.mode, "raw", picture.info.get("dpi"))


def embedded(source: Source, number: int) -> Embedded:
    with open_image(source) as image:
        if image.format in ("JPEG", "MPO") and image.mode in ("L", "RGB"):
            turn = _EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation))
            if turn is not None:
                return Embedded(source.read(), *image.size, image.mode, "JPEG", resolution(image), turn)
        if image.format == "PNG" and image.mode in ("1", "L", "RGB") and not image.info.get("interlace"):
            data = source.read()
            chunks = list(_png_chunks(data))
            is_plain = not {b"eXIf", b"tRNS", b"iTXt", b"zTXt"} & {kind for kind, _ in chunks}
            if is_plain and data[_PNG_DEPTH_AT] == (1 if image.mode == "1" else 8):
                pixels = b"".join(body for kind, body in chunks if kind == b"IDAT")
                return Embedded(pixels, *image.size, image.mode, "PNG", resolution(image))
    return of_pixels(load_picture(source, number))


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 8
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4], "big")
        yield data[at + 4 : at + 8], data[at + 8 : end]
        at = end + 4
