"""The built-in detector and recogniser. Each is loaded when it is first asked for, and then stays warm."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from ocr_eval_mcp.recognition import network
from ocr_eval_mcp.recognition.detector import Detector, compiled_detector
from ocr_eval_mcp.recognition.protocol import LineDetector, LineRecogniser
from ocr_eval_mcp.recognition.recogniser import Recogniser, compiled_recogniser
from ocr_eval_mcp.recognition.store import STORE

_loader = ThreadPoolExecutor(2)


def _compiled(name: str, int8: bool, compile_model: Callable[[Any], bytes]) -> bytes:
    def make() -> bytes:
        model = network.load(name)
        if int8 and network.int8_pays():
            network.quantise(model, name)
        return compile_model(model)

    return STORE.get(name if int8 else f"{name}float", network.processor(), make)


@cache
def _detector(int8: bool) -> Future[Detector]:
    return _loader.submit(lambda: Detector(network.Network(_compiled("det", int8, compiled_detector))))


@cache
def _recogniser(int8: bool) -> Future[Recogniser]:
    return _loader.submit(lambda: Recogniser(_compiled("rec", int8, compiled_recogniser)))


def start_loading() -> None:
    """Both load while the first page is decoded."""
    _detector(True)
    _recogniser(True)


def detector(int8: bool = True) -> LineDetector:
    return _detector(int8).result()


def recogniser(int8: bool = True) -> LineRecogniser:
    return _recogniser(int8).result()
