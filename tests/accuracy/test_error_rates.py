"""The accuracy gate: word error on damaged pages, through the tools alone.

The ceilings lie a fifth or more above the worse of the int8 and the float networks, which different CPUs run.
Lower them when reading improves. The pooled ones are the tight ones, since one page's rate is noisy.
"""

from pathlib import Path

import pytest

from tests.accuracy import pages
from tests.support import needs_tesseract

PAGE_CEILINGS = {
    "blurred_book": {"auto": 0.09, "consensus": 0.08},
    "fax": {"auto": 0.15, "consensus": 0.14},
    "faint_typescript": {"auto": 0.08, "consensus": 0.08},
    "slanted_photo": {"auto": 0.08, "consensus": 0.06},
    "small_columns": {"auto": 0.09, "consensus": 0.07},
    "worn_ledger": {"auto": 0.14, "consensus": 0.125},
}
POOLED_CEILINGS = {"auto": {"wer": 0.084, "cer": 0.0195}, "consensus": {"wer": 0.066, "cer": 0.0175}}
ENGINES = ["auto", pytest.param("consensus", marks=needs_tesseract())]


@pytest.fixture(scope="module")
def evaluate(server, tmp_path_factory):
    folder, results = tmp_path_factory.mktemp("damaged"), {}
    for name in PAGE_CEILINGS:
        picture, text = getattr(pages, name)()
        picture.save(folder / f"{name}.png")
        (folder / f"{name}.gt.txt").write_text(text, "utf-8")

    def evaluate(engine):
        if engine not in results:
            job = {"ocr_path": folder, "ground_truth_path": folder, "engine": engine}
            results[engine] = server.replies("evaluate_accuracy", **job)[-1]
        return results[engine]

    return evaluate


@pytest.mark.parametrize("engine", ENGINES)
def test_each_kind_of_page_is_under_its_ceiling(evaluate, engine):
    rates = {Path(file["path"]).stem: file["wer"] for file in evaluate(engine)["files"]}
    assert {name: rates[name] for name, ceilings in PAGE_CEILINGS.items() if rates[name] > ceilings[engine]} == {}


@pytest.mark.parametrize("rate", ["wer", "cer"])
@pytest.mark.parametrize("engine", ENGINES)
def test_the_pooled_rate_is_under_its_ceiling(evaluate, engine, rate):
    assert evaluate(engine)[rate] <= POOLED_CEILINGS[engine][rate]


@needs_tesseract()
def test_consensus_has_fewer_word_errors_than_auto(evaluate):
    assert evaluate("consensus")["wer"] < evaluate("auto")["wer"]
