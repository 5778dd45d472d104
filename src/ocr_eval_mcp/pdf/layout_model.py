"""PyMuPDF's layout models: graph networks that label a page's lines and link them into regions.

The package's own entry point draws the page, encodes its pictures and starts a thread for each core, so its parts
are put together here.
"""

import os
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from operator import attrgetter
from typing import Any

import cv2
import numpy as np
import pymupdf
import yaml
from numpy.typing import NDArray

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.page_image import Pixels

# ONNX Runtime, which the package imports, reports usage over the network unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Otherwise the package loads a copy of its models as it is imported.
pymupdf._get_layout = lambda *_, **__: None

import onnxruntime  # noqa: E402
from pymupdf.features import fz_features_for_region  # noqa: E402
from pymupdf.layout import common_util, pymupdf_util_edge, roi_pooling  # noqa: E402

MODELS = files("pymupdf.layout") / "resources" / "onnx"
# The models see the classes of a line's first characters, and never more than this many words have.
PATTERN_WORDS = 6
NEIGHBOURS, SAME_REGION = 20, 0.55
# Of the picture that the network sees.
SIDE = 300
CHANNELS = 8


def labelled_regions(text_page: Any, lines: dict[Box, str], picture: Pixels | None) -> Iterator[tuple[str, Box]]:
    """A picture of the page, at a pixel a point, trebles the time. It makes up for not knowing a scan's fonts."""
    config, session = _graph_network("layout_rf2.4.1" if picture is None else "layout_rf2.4.1+imf1")
    boxes = np.array(list(lines), np.float32)
    edges = pymupdf_util_edge.build_edge_index(boxes)
    if not edges:
        return
    # The first six features say that an element is text, and MuPDF measures the others.
    measures = attrgetter(*config["data"]["rf_names"][6:])
    features = [
        (_digit_share(text), 1, 0, 0, 0, 0, *measures(fz_features_for_region(text_page, pymupdf.mupdf.FzRect(*box), 0)))
        for box, text in lines.items()
    ]
    starts = (" ".join(text.split(" ")[:PATTERN_WORDS]) for text in lines.values())
    inputs = {
        "x": np.float32(common_util.get_boxes_transform(boxes.tolist())),
        "edge_index": np.array(edges, np.int64).T,
        "edge_attr": pymupdf_util_edge.get_edge_attr(boxes, edges, config["model"]["option"]["edge_type"]),
        "rf_features": np.array(features, np.float32),
        "text_patterns": np.array([common_util.get_text_pattern(start) for start in starts], np.float32),
        "image_features": None if picture is None else _picture_features(picture, list(lines)),
        "k": np.array(min(len(boxes), NEIGHBOURS), np.int64),
        "batch": np.zeros(len(boxes), np.int64),
    }
    nodes, links = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
    are_linked = common_util.softmax_numpy(links, 1)[:, 1] > SAME_REGION
    linked = common_util.get_edge_matrix(len(boxes), inputs["edge_index"], are_linked)
    priority, labels = config["data"]["class_priority"], config["data"]["class_list"]
    for group in common_util.group_node_by_edge(nodes.argmax(1), nodes.max(1), linked, boxes, priority):
        yield labels[group["group_class"]], Box(*group["group_bbox"])


def _digit_share(text: str) -> float:
    return sum(map(str.isdigit, text)) / len(text)


@cache
def _graph_network(name: str) -> tuple[Any, Any]:
    options = onnxruntime.SessionOptions()
    # Each core has a worker of its own.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    # The models misstate some of their inner shapes, of which it would warn on every page.
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(MODELS / f"{name}.onnx"), options, ["CPUExecutionProvider"])
    return yaml.load((MODELS / f"{name}.yaml").read_bytes(), yaml.SafeLoader), session


@cache
def _picture_network() -> Any:
    """On OpenVINO, which takes half the time. It gives its logits, and its maps before they are enlarged."""
    import openvino

    core = openvino.Core()
    model = core.read_model(str(MODELS / "feature_imf1.onnx"))
    stack = model.output("combined").get_node().input_value(0).get_node()
    maps = [enlarged.get_node().input_value(0) for enlarged in stack.input_values()]
    cut = openvino.Model([model.output("logits").get_node().input_value(0), *maps], model.get_parameters())
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    return core.compile_model(cut, "CPU", settings)


def _picture_features(picture: Pixels, boxes: list[Box]) -> NDArray[np.float32]:
    small = cv2.normalize(np.float32(cv2.resize(picture, (SIDE, SIDE))), None, 0, 1, cv2.NORM_MINMAX)
    logits, *maps = _picture_network().create_infer_request().infer(small[None, None]).to_tuple()
    _picture_network().release_memory()
    pool, (height, width) = roi_pooling.extract_bbox_features_by_roi_pooling, picture.shape
    # A few channels at a time, since all at their full size would take 200 MB.
    groups = (each[0, at : at + CHANNELS] for each in maps for at in range(0, each.shape[1], CHANNELS))
    enlarged = (np.stack([cv2.resize(channel, (SIDE, SIDE)) for channel in group])[None] for group in groups)
    means, highest = zip(
        *(np.hsplit(pool(each, boxes, width, height, ("mean", "max")), 2) for each in enlarged), strict=True
    )
    classed = pool(logits, boxes, width, height, roi_pooling.DEFAULT_CLASS_LOGITS_POOLING_OPS, True)
    return np.hstack([*means, *highest, classed])
