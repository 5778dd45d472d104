"""The PP-OCR networks on OpenVINO, with their dense convolutions in int8."""

import json
import os
import platform
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from numpy.typing import NDArray

from ocr_eval_mcp.imaging.page_image import Pixels

Floats = NDArray[np.float32]
RANGES = Path(__file__).with_name("ranges.json")
# 7-bit weights cannot overflow the 16-bit sums that processors without VNNI use.
WEIGHT_STEPS = 63
# How much of the spread between input channels moves into the weights.
SMOOTHING = 0.5

SETTINGS = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}

_core = ov.Core()
# OpenVINO runs Python code to fill its table of NumPy types, and deadlocks if a second thread then asks for the table.
ops.constant(np.zeros(1, np.float32)).get_data()


def _features() -> list[str]:
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    return [name for name, is_there in features.items() if is_there]


def processor() -> str:
    """What a compiled model depends on."""
    return " ".join(
        [_core.get_property("CPU", "FULL_DEVICE_NAME"), os.environ.get("ONEDNN_MAX_CPU_ISA", ""), *_features()]
    )


def int8_pays() -> bool:
    """OpenVINO's fast int8 kernels need AVX2; elsewhere the networks stay in float."""
    return platform.machine().lower() in ("x86_64", "amd64") and "AVX2" in _features()


def load(name: str) -> Any:
    """The `det` or `rec` model of the rapidocr wheel, taking one grey picture as bytes."""
    model = _core.read_model(str(files("rapidocr") / "models" / f"PP-OCRv6_{name}_small.onnx"))
    grey = ops.parameter([1, 1, -1, -1], np.uint8)
    scaled = ops.add(ops.multiply(ops.convert(grey, np.float32), np.float32(2 / 255)), np.float32(-1))
    first = nodes_of(model, "Convolution")[0]
    first.input(0).replace_source_output(scaled.output(0))
    first.input(1).replace_source_output(ops.constant(weights(first).sum(axis=1, keepdims=True)).output(0))
    _unfuse_layer_norms(model)
    result = ov.Model([model.get_results()[0].input_value(0)], [grey])
    result.set_rt_info(_alphabet(model), "alphabet")
    return result


def _unfuse_layer_norms(model: Any) -> None:
    """OpenVINO's kernel for them crashes when oneDNN is capped to AVX2. It does not know them by a matrix product."""
    for mean in nodes_of(model, "ReduceMean"):
        shape = mean.get_input_partial_shape(0)
        if len(shape) == 3:
            size = shape[2].get_length()
            product = ops.matmul(mean.input_value(0), np.full((size, 1), 1 / size, np.float32), False, False)
            for reader in mean.output(0).get_target_inputs():
                reader.replace_source_output(product.output(0))


def _alphabet(model: Any) -> str:
    path = ["framework", "character"]
    return str(model.get_rt_info(path).astype(str)) if model.has_rt_info(path) else ""


def weights(node: Any) -> Floats:
    return np.array(node.input_value(1).get_node().get_data(), np.float32)


def nodes_of(model: Any, kind: str) -> list[Any]:
    return [node for node in model.get_ordered_ops() if node.get_type_name() == kind]


def bias_after(node: Any) -> Floats:
    while node.get_type_name() != "Add":
        node = next(iter(node.output(0).get_target_inputs())).get_node()
    return weights(node).ravel()


def dense_convolutions(model: Any) -> Iterator[Any]:
    """The convolutions that hold most of the arithmetic: not the first, nor those over a single pooled pixel."""
    for node in nodes_of(model, "Convolution"):
        shape = node.get_input_partial_shape(0)
        if shape[1].get_length() > 3 and shape[3].is_dynamic:
            yield node


def quantise(model: Any, name: str) -> None:
    ranges = json.loads(RANGES.read_text("utf-8"))[name]
    for node in dense_convolutions(model):
        # Padding is level 0. That stands for zero everywhere but in the detector's head, whose rim is never used.
        _quantise_convolution(node, *np.array(ranges[node.get_friendly_name()], np.float32))
    model.validate_nodes_and_infer_types()


def _quantise_convolution(node: Any, low: Floats, high: Floats) -> None:
    """Each input channel gets its own step and zero, which are then folded into the weights and a bias."""
    kernel = weights(node)
    span = np.maximum(high - low, 0.02 * (high - low).max())
    balance = span**SMOOTHING / np.maximum(np.abs(kernel).max(axis=(0, 2, 3)), 1e-4) ** (1 - SMOOTHING)
    step = balance * (span / balance).max() / 255
    # Headroom goes to both sides, and zero stays exact.
    low = np.round(low * 255 / span).astype(np.float32) * step
    per_channel = (1, -1, 1, 1)
    limits = [ops.constant(edge.reshape(per_channel)) for edge in (low, low + 255 * step)]
    levels = ops.fake_quantize(node.input_value(0), *limits, np.float32(0), np.float32(255), 256)
    kernel = kernel * step.reshape(per_channel)
    unit = np.maximum(np.abs(kernel).max(axis=(1, 2, 3), keepdims=True), 1e-12) / WEIGHT_STEPS
    whole = np.round(kernel / unit)
    bias = (whole * unit * (low / step).reshape(per_channel)).sum(axis=(1, 2, 3))
    node.input(0).replace_source_output(levels.output(0))
    restored = ops.multiply(ops.convert(ops.constant(whole.astype(np.int8)), np.float32), ops.constant(unit))
    node.input(1).replace_source_output(restored.output(0))
    readers = list(node.output(0).get_target_inputs())
    shifted = ops.add(node, ops.constant(bias.reshape(per_channel)))
    for reader in readers:
        reader.replace_source_output(shifted.output(0))


def compiled(model: Any) -> bytes:
    data: bytes = _core.compile_model(model, "CPU", SETTINGS).export_model().getvalue()
    return data


class Network:
    """A compiled model that several threads may run at once, each on a single-threaded copy that stays warm."""

    def __init__(self, compiled: bytes) -> None:
        self._compiled = compiled
        self._idle = [self._copy()]

    def _copy(self) -> Any:
        return _core.import_model(self._compiled, "CPU", SETTINGS).create_infer_request()

    def release_memory(self) -> None:
        """Frees the buffers between the layers. No thread may be running it."""
        for request in self._idle:
            request.get_compiled_model().release_memory()

    def run(self, pixels: Pixels, *others: Floats) -> list[Floats]:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._copy()
        outputs = request.infer([np.ascontiguousarray(pixels)[None, None], *others], share_inputs=True).to_tuple()
        self._idle.append(request)
        return [output[0] for output in outputs]
