"""Accuracy and speed beside other OCR packages, on the same labelled pages in one run.

    python -m benchmarks.peers CORPUS [SYSTEM...]

A system is batch:ENGINE, single:ENGINE (one ocr_image call at a time), or one of the PEERS, which
need `pip install pytesseract faster-paddle`. Each may use every core, after a warm-up on the fixtures, with no cache.
"""

import argparse
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from benchmarks.client import Client
from benchmarks.corpus import Sample, describe, load_corpus, mean_over_kinds
from ocr_eval_mcp.text.languages import LANGUAGES
from ocr_eval_mcp.text.words import LINE_END_HYPHEN, plain

FIXTURES = Path(__file__).parent.parent / "fixtures"
WARM_UP = [Sample(FIXTURES / name, "", "", False, True, "en", True, {}) for name in ("letter.png", "columns.png")]


def stock_rapidocr():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import rapidocr

    engine = rapidocr.RapidOCR(params={"Global.log_level": "error"})
    return lambda samples: ["\n".join(engine(sample.image).txts or ()) for sample in samples]


def stock_tesseract():
    os.environ["OMP_THREAD_LIMIT"] = "1"
    from pytesseract import image_to_string

    pool = ThreadPoolExecutor(os.cpu_count())
    return lambda samples: list(
        pool.map(lambda each: image_to_string(str(each.image), LANGUAGES[each.lang].tesseract), samples)
    )


def faster_paddle():
    import faster_paddle

    engine = faster_paddle.OcrEngine(model_size="small")
    return lambda samples: [page["text"] for page in engine.ocr_batch([each.image.read_bytes() for each in samples])]


PEERS = {"stock-rapidocr": stock_rapidocr, "stock-tesseract": stock_tesseract, "faster-paddle-small": faster_paddle}
OURS = ("batch:auto", "single:auto", "batch:consensus", "batch:tesseract")


@contextmanager
def reader(system, corpus):
    if system in PEERS:
        yield PEERS[system]()
        return
    mode, engine = system.split(":")
    job = {"engine": engine, "detail": "text"}

    def language(sample):
        """Tesseract is told it, as its stock peer has to be."""
        return sample.lang if engine == "tesseract" else "auto"

    def read(samples):
        texts = {}
        for lang, group in groupby(sorted(samples, key=language), language):
            paths = [sample.image for sample in group]
            if mode == "single":
                pages = [server.call("ocr_image", path=path, lang=lang, **job) for path in paths]
            else:
                pages = [
                    page
                    for reply in server.replies("batch_ocr", paths=paths, lang=lang, **job)
                    for page in reply["results"]
                ]
            texts |= {page["path"]: page["text"] for page in pages}
        return [texts[str(sample.image)] for sample in samples]

    with Client(allowed_dirs=f"{corpus}{os.pathsep}{FIXTURES}", cache_mb=0) as server:
        yield read


def character_errors(sample, text):
    """Transcripts differ in quotes, line-end hyphens and the spaces beside punctuation, so these do not count."""

    def evened(text):
        words = " ".join(LINE_END_HYPHEN.sub("", plain(text)).split())
        return words.replace(" ", "") if sample.lang == "zh" else re.sub(r"(?<=[^\w ]) | (?=[^\w ])", "", words)

    return Levenshtein.distance(evened(sample.truth), evened(text)), len(evened(sample.truth))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("systems", nargs="*", default=[*OURS, *PEERS])
    options = parser.parse_args()
    samples = load_corpus(options.corpus)
    for system in options.systems:
        with reader(system, options.corpus.resolve()) as read:
            read(WARM_UP)
            started = time.perf_counter()
            results = list(zip(samples, read(samples), strict=True))
            print(f"{system}: {(time.perf_counter() - started) / len(samples):.3f} s a page")
        print(
            "  word error %", describe(mean_over_kinds((each.kind, *each.word_errors(text)) for each, text in results))
        )
        print(
            "  CER %",
            describe(
                mean_over_kinds((each.kind, *character_errors(each, text)) for each, text in results if each.ordered)
            ),
            flush=True,
        )


if __name__ == "__main__":
    main()
