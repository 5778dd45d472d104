"""The two RapidOCR adapters: our tuned path, and the library's own pipeline."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from ocr_eval_mcp.engines.protocol import Adapter, Canvas, Probe, stamp
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.text.languages import LANGUAGES, RAPIDOCR_SCRIPTS

BUNDLED_LANGUAGES = tuple(code for code, language in LANGUAGES.items() if language.script in RAPIDOCR_SCRIPTS)

_version = cache(version)


class RapidOcr(Adapter):
    precision: Literal["int8", "float"] = "int8"

    def probe(self) -> Probe:
        others = f"{_version('openvino')} {_version('wordfreq')}"
        return Probe("ready", _version("rapidocr"), BUNDLED_LANGUAGES, fingerprint=others)

    def language_hint(self, missing: Sequence[str]) -> str:
        return "RapidOCR reads Latin script, Chinese and Japanese. Use engine=auto or engine=tesseract."

    def read(self, canvas: Canvas) -> Sequence[Line]:
        from ocr_eval_mcp.imaging.page_image import grey
        from ocr_eval_mcp.recognition import models
        from ocr_eval_mcp.recognition.lines import DetectedLines, LineReader
        from ocr_eval_mcp.recognition.proofing.page import proofread
        from ocr_eval_mcp.text.lexicon import Lexicon

        reader, int8 = canvas.line_reader, self.precision == "int8"
        if reader is None or not int8:
            pixels = grey(canvas.pixels)
            found = DetectedLines(pixels, models.detector(int8).detect(pixels, canvas.threads))
            reader = LineReader(models.recogniser(int8), found, canvas.threads)
        return proofread(reader, Lexicon(canvas.languages))


class RapidOcrLibrary(Adapter):
    """`params` go to `rapidocr.RapidOCR` as they are, such as "Rec.model_path"."""

    params: dict[str, str | int | float | bool] = {}
    languages: tuple[str, ...] = BUNDLED_LANGUAGES

    def probe(self) -> Probe:
        models = [Path(str(value)).expanduser() for key, value in self.params.items() if key.endswith("_path")]
        if missing := [str(path) for path in models if not path.is_file()]:
            return Probe("not_installed", hint=f"Put the model at {', '.join(missing)}, or correct the profile.")
        return Probe("ready", _version("rapidocr"), self.languages, fingerprint=stamp(*models))

    @cached_property
    def _pipelines(self) -> dict[int, Any]:
        return {}

    def _pipeline(self, threads: int) -> Any:
        # ONNX Runtime reports usage over the network unless this is set before it loads.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import rapidocr

        if threads not in self._pipelines:
            params: dict[str, Any] = {
                "Global.log_level": "error",
                "EngineConfig.onnxruntime.intra_op_num_threads": threads,
            }
            kinds = {
                "ocr_version": rapidocr.OCRVersion,
                "model_type": rapidocr.ModelType,
                "engine_type": rapidocr.EngineType,
            }
            for key, value in self.params.items():
                kind = kinds.get(key.rpartition(".")[2])
                params[key] = (
                    kind(value) if kind else str(Path(str(value)).expanduser()) if key.endswith("_path") else value
                )
            self._pipelines[threads] = rapidocr.RapidOCR(params=params)
        return self._pipelines[threads]

    def read(self, canvas: Canvas) -> Sequence[Line]:
        pixels = canvas.pixels[..., ::-1].copy() if canvas.pixels.ndim == 3 else canvas.pixels
        result = self._pipeline(canvas.threads)(pixels, return_word_box=True)
        if not getattr(result, "txts", None):
            return []
        return [Line(tuple(_words(text, parts))) for text, parts in zip(result.txts, result.word_results, strict=True)]


def _words(text: str, parts: Sequence[tuple[str, float, Any]]) -> Iterator[Word]:
    end = 0
    for word, confidence, corners in parts:
        start = text.find(word, end)
        box = enclosing(Box(x, y, x, y) for x, y in corners or ())
        if word.strip():
            yield Word(word.strip(), box, float(confidence), joined=0 < end == start)
        end = max(end, start + len(word))
