"""Fits the judge's weights, and reports its figures cross-validated over documents and over systems.

    python -m scripts.fit CORPUS... [--write] [--no-report]

See benchmarks/corpus.py for what a corpus holds. Some pages must have other systems' readings. It needs Tesseract with
the corpora's languages, Ocrad and the fit extra.
"""

import argparse
import asyncio
import gc
import json
from pathlib import Path

from benchmarks.corpus import load_corpus
from ocr_eval_mcp.documents.pages import open_document
from ocr_eval_mcp.documents.reader import Reader, good_pages
from ocr_eval_mcp.documents.systems import read_reading
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fusion import weights
from ocr_eval_mcp.job_types import Options
from ocr_eval_mcp.model import Page, lines_of
from ocr_eval_mcp.pipeline.judging import writing_outside
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import Host
from ocr_eval_mcp.settings import load_settings
from scripts.fit import report, validation
from scripts.fit.cases import LOCAL, cases_of

PROFILES = Path(__file__).parents[2] / "engines" / "command"
# Ocrad, which gives no confidences and is mostly wrong, reads every so many pages.
OCRAD_EVERY = 3


async def read_cases(samples):
    host = Host(load_settings(engines_dir=PROFILES))
    with Call(host, Guard(None), bounded=False) as call:
        reader = await Reader.ready(call, Options())
        few_at_a_time = asyncio.Semaphore(2 * host.pool.size)

        async def read(number, sample):
            names = LOCAL if number % OCRAD_EVERY else (*LOCAL, "ocrad")
            async with few_at_a_time:
                ref = await open_document(call, sample.image, "")
                pages = good_pages(await reader.readings(ref, [call.registry.get(name) for name in names]))
            texts = [
                Page(name, 1, 1, lines_of(read_reading(call.guard, path).text))
                for name, path in sample.readings.items()
            ]
            unread = writing_outside(PageInput(ref, reader.options), pages)
            return cases_of(sample, {page.engine: page for page in pages}, texts, unread)

        found = await asyncio.gather(*(read(*each) for each in enumerate(samples)))
    await host.close()
    return [case for cases in found for case in cases]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true", help="store the weights fitted on all pages")
    parser.add_argument("--no-report", action="store_true", help="skip the cross-validation, which takes minutes")
    options = parser.parse_args()
    # A truth without the spaces of its language does not say which words are right.
    corpora = {
        folder: [sample for sample in load_corpus(folder) if sample.spaced or sample.lang in ("zh", "ja")]
        for folder in options.corpora
    }
    cases = asyncio.run(read_cases([sample for samples in corpora.values() for sample in samples]))
    # Millions of small objects live to the end, and searching them for cycles would take most of the time.
    gc.disable()
    examples = validation.labelled(cases)
    if options.write:
        weights.PATH.write_text(json.dumps(validation.fit(examples), indent=2) + "\n", "utf-8")
    if options.no_report:
        return
    judged = list(validation.over_documents(examples))
    for folder, samples in corpora.items():
        print(f"Our engines on {folder.name}, each page judged by weights that never saw its document:")
        report.report_local([(case, result) for case, result in judged if case.sample in samples])
    print("Other systems, likewise:")
    report.report_systems(judged)
    print("Other systems, each judged by weights that never saw that system:")
    report.report_systems(list(validation.over_systems(examples)))


if __name__ == "__main__":
    main()
