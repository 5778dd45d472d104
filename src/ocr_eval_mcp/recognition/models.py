"""The built-in detector and recogniser. Each is loaded when it is first asked for, and then stays warm."""

from __future__ import annotations

from functools import cache
from typing import Any

from ocr_eval_mcp.recognition import network
from ocr_eval_mcp.recognition.detector import Detector
from ocr_eval_mcp.recognition.protocol import LineDetector, LineRecogniser
from ocr_eval_mcp.recognition.recogniser import Recogniser


def _model(name: str, int8: bool) -> Any:
    model = network.load(name)
    if int8 and network.int8_pays():
        network.quantise(model, name)
    return model


@cache
def _detector(int8: bool) -> LineDetector:
    return Detector(network.Network(_model("det", int8)))


@cache
def _recogniser(int8: bool) -> LineRecogniser:
    return Recogniser(_model("rec", int8))


# A cache would hold the default apart from the same value given.
def detector(int8: bool = True) -> LineDetector:
    return _detector(int8)


def recogniser(int8: bool = True) -> LineRecogniser:
    return _recogniser(int8)
