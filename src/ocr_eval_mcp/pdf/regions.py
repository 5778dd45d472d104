"""The regions of a page, by PyMuPDF's layout model. It takes a PDF page, so a scan's words are first set on one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

import openvino as ov
import pymupdf

from ocr_eval_mcp.imaging.page_image import Pixels, resized
from ocr_eval_mcp.model import Affine, Block, BlockKind, Box, Segment, Type

KINDS: dict[str, BlockKind] = {
    "title": "heading",
    "section-header": "heading",
    "list-item": "list_item",
    "caption": "caption",
    "footnote": "footnote",
    "table": "table",
    "picture": "figure",
    "page-header": "header",
    "page-footer": "footer",
}
# In points: the model knows pages of about this size.
USUAL_SIDE = 800
LONGEST_SIDE, MOST_LINES = 1700, 2000


class _OnOpenVino:
    """Stands in for an ONNX Runtime session of the picture network, at half the time."""

    def __init__(self, path: str) -> None:
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
        model = ov.Core().read_model(path)
        model.reshape([1, *(side.get_length() for side in list(model.input().partial_shape)[1:])])
        self._request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()
        self._inputs = [SimpleNamespace(name=port.any_name, shape=list(port.shape)) for port in model.inputs]

    def get_inputs(self) -> list[Any]:
        return self._inputs

    def get_outputs(self) -> list[Any]:
        return [SimpleNamespace(name=name) for name in ("combined", "logits")]

    def run(self, names: Sequence[str], inputs: dict[str, Any]) -> list[Any]:
        outputs = self._request.infer(inputs, share_outputs=True)
        return [outputs[name] for name in names]


@cache
def _model() -> Any:
    # ONNX Runtime reports usage over the network unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from pymupdf.layout.onnx.BoxRFDGNN import BoxRFDGNN
    from pymupdf.layout.onnx.ImageFeatureExtractorV1 import ImageFeatureExtractorV1

    model = BoxRFDGNN()
    model.table_grid_extractor = None
    model.feature_extractor = ImageFeatureExtractorV1(_OnOpenVino(model.imf_model_path))
    # Each core has a worker of its own.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    model.session = onnxruntime.InferenceSession(model.model_path, options, ["CPUExecutionProvider"])
    return model


def can_take(page: Any) -> bool:
    """Whether the page itself can be given to the model, whose memory grows with its size and its lines."""
    is_plain = not page.rotation and max(page.rect.width, page.rect.height) <= LONGEST_SIDE
    return is_plain and page.get_text().count("\n") <= MOST_LINES


def regions_of_pdf(page: Any, to_page: Affine) -> list[Block]:
    """`to_page` maps the PDF page's points to the boxes that are wanted."""
    return [
        Block(KINDS.get(label, "paragraph"), to_page.box(Box(*map(float, edges))), level=int(label == "title"))
        for *edges, label in _model().predict(page)
    ]


def regions_of_scan(pixels: Pixels, to_page: Affine, lines: Iterable[Type], rules: Iterable[Segment]) -> list[Block]:
    """`to_page` maps the pixels to the boxes of the lines and rules, and of the result."""
    scale = USUAL_SIDE / max(pixels.shape)
    width, height = (max(1, round(side * scale)) for side in pixels.shape[::-1])
    from_points = Affine(xx=pixels.shape[1] / width, yy=len(pixels) / height).then(to_page)
    to_points = from_points.inverse()
    with pymupdf.open() as document:
        page = document.new_page(width=width, height=height)
        fonts = {is_bold: _font(name) for is_bold, name in ((False, "helv"), (True, "hebo"))}
        page.insert_font("helv")
        page.insert_font("hebo")
        small = pymupdf.Pixmap(pymupdf.csGRAY, width, height, resized(pixels, width, height).tobytes(), False)
        page.insert_image(page.rect, pixmap=small)
        commands = []
        for rule in (to_points.box(Box(*ends)) for ends in rules):
            if rule.width > rule.height:
                commands.append(f"{rule.x0:.2f} {height - rule.mid_y:.2f} {rule.width:.2f} 0.5 re f")
            else:
                commands.append(f"{rule.mid_x:.2f} {height - rule.y1:.2f} 0.5 {rule.height:.2f} re f")
        for line in lines:
            box, size = to_points.box(line.box), max(1.0, round(line.size * to_points.yy * 2) / 2)
            codes = _in_latin(line.text)
            stretch = 100 * box.width / (size * sum(fonts[line.is_bold][code] for code in codes))
            place = f"{box.x0:.2f} {height - box.mid_y - 0.28 * size:.2f}"
            font = "hebo" if line.is_bold else "helv"
            commands.append(f"BT /{font} {size} Tf {stretch:.2f} Tz {place} Td <{codes.hex()}> Tj ET")
        # Under the picture, which the model should see as it is.
        contents = page.get_contents()[0]
        document.update_stream(
            contents, "\n".join(commands).encode() + b"\n" + document.xref_stream(contents), compress=False
        )
        return regions_of_pdf(page, from_points)


@cache
def _font(name: str) -> list[float]:
    """The width of each code."""
    font = pymupdf.Font(name)
    return [font.glyph_advance(ord(char)) or 0.5 for char in bytes(range(256)).decode("cp1252", "replace")]


def _in_latin(text: str) -> bytes:
    """The model sees only what class each character is of, so other scripts' letters need no font."""
    return "".join(char if char < "\u0100" or not char.isalpha() else "n" for char in text).encode("cp1252", "replace")
