"""Times every tool and command on real files.

    python -m benchmarks.tools CORPUS PDF_FOLDER DENSE_PAGE [--times 10] [--only TITLE]

CORPUS is a labelled one (see corpus.py), and the PDFs are born-digital. Cold is a new server's first call, warm the
next one on other pages, and cached that one again. Only the compiled networks are kept from row to row.
"""

import argparse
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pymupdf
from PIL import Image

from benchmarks.client import COMMAND, Client, environment
from benchmarks.corpus import load_corpus
from benchmarks.timing import misread, new_server, timed

SOURCE = Path(__file__).parent.parent / "src"
SCANS, PDF_PAGES, SYSTEMS, CHARACTERS = 4, 7, 12, 100_000
FORMATS = ["txt", "md", "json", "hocr", "alto", "pdf"]
# Nearly every page has one.
NUMBER = r"\d+"


def copy_scans(samples, folder):
    """With their transcripts, and with readings of them that are more and more wrong."""
    scans, systems = folder / "scans", [folder / f"system{number}" for number in range(SYSTEMS)]
    for each in (scans, *systems):
        each.mkdir(parents=True)
    for sample in samples:
        shutil.copy(sample.image, scans)
        (scans / f"{sample.image.stem}.gt.txt").write_text(sample.truth, "utf-8")
        for number, system in enumerate(systems):
            (system / f"{sample.image.stem}.txt").write_text(misread(sample.truth, 0.003 * number), "utf-8")
    return scans, systems


def first_pages(pdfs, path):
    with pymupdf.open() as bound:
        for pdf in pdfs:
            bound.insert_pdf(pymupdf.open(pdf), to_page=0)
        bound.save(path)
    return path


def rows(folder, samples, pdfs, dense, times):
    """For each title: the tool's arguments, and the command that does the same."""
    (scans, systems), out = copy_scans(samples, folder), folder / "out"
    page, pdf = scans / samples[0].image.name, first_pages(pdfs, folder / "digital.pdf")
    # The folder's name makes it another file to the cache.
    Image.open(dense).save(folder / "dense.tif", description=folder.name)
    truth, reading, code = folder / "book.gt.txt", folder / "book.txt", folder / "code.txt"
    book = "\n".join(sample.truth for sample in samples)
    truth.write_text((book * (1 + times * CHARACTERS // len(book)))[: times * CHARACTERS], "utf-8")
    reading.write_text(misread(truth.read_text("utf-8")), "utf-8")
    sources = "".join(path.read_text("utf-8") for path in sorted(SOURCE.rglob("*.py")))
    code.write_text(f"# {folder.name}\n{sources}"[: times * CHARACTERS], "utf-8")
    readings = [part for system in systems for part in ("--reading", system)]
    markdown, as_markdown = {"format": "markdown"}, ["--format", "markdown"]
    many, count = {"paths": [scans]}, len(samples)
    of_one_page = {
        "ocr_image, 1 page": ({"path": page}, ["ocr", page]),
        "ocr_image, 1 page as Markdown": ({"path": page} | markdown, ["ocr", page, *as_markdown]),
        "ocr_image, a dense page": ({"path": folder / "dense.tif"}, ["ocr", folder / "dense.tif"]),
        "compare_engines, 1 page": ({"path": page}, ["compare", page]),
        "view_page": ({"path": page}, ["view", page, out / "view.png"]),
        "erase (find, preview, commit), 1 page": (
            {"path": page, "output_path": out / "erased.png"},
            ["edit", page, "--regex", NUMBER, "--operation", "erase", "--output", out / "erased-too.png"],
        ),
    }
    return (of_one_page if times == 1 else {}) | {
        f"batch_ocr, {count} pages": (many, ["ocr", scans]),
        f"batch_ocr, {count} pages as Markdown": (many | markdown, ["ocr", scans, *as_markdown]),
        f"ocr_pdf, {len(pdfs)} born-digital pages": ({"path": pdf}, ["ocr", pdf]),
        f"ocr_pdf, {len(pdfs)} as Markdown": ({"path": pdf} | markdown, ["ocr", pdf, *as_markdown]),
        f"compare_engines, {count} pages with {SYSTEMS} readings": (
            {"path": scans, "readings": systems, "sample": count},
            ["compare", scans, *readings, "--sample", str(count)],
        ),
        f"evaluate_accuracy, {count} pages": ({"ocr_path": scans, "ground_truth_path": scans}, ["evaluate", scans]),
        f"evaluate_accuracy, {times * CHARACTERS:,} characters": (
            {"ocr_path": reading, "ground_truth_path": truth},
            ["evaluate", reading, truth],
        ),
        f"export_ocr, {count} pages in {len(FORMATS)} formats": (
            many | {"output_dir": out, "formats": FORMATS, "overwrite": True},
            ["export", scans, "--output-dir", out, "--formats", ",".join(FORMATS), "--overwrite"],
        ),
        f"run_routine, {count} pages": (many | {"name": "receipt"}, ["routine", scans, "--name", "receipt"]),
        f"get_review, {count} pages": (many, ["review", scans]),
        f"pack_text, {times * CHARACTERS:,} characters": (
            {"paths": [code], "max_pages": 50},
            ["pack", code, "--output-dir", out],
        ),
    }


def perform(server, tool, arguments):
    if tool != "erase":
        return server.replies(tool, **arguments)
    ids = [match["id"] for match in server.call("find_text", path=arguments["path"], regex=NUMBER)["matches"]]
    token = server.call("preview_edit", path=arguments["path"], match_ids=ids, operation="erase")["preview_token"]
    return server.call("commit_edit", preview_token=token, output_path=arguments["output_path"], overwrite=True)


def time_rows(folder, first, second):
    cache = folder / "cache"
    print("| Seconds | Cold | Warm | Cached | Command | Peak MB |\n|---|---|---|---|---|---|")
    for title, (arguments, command) in first.items():
        shutil.rmtree(cache / "pages", ignore_errors=True)
        with new_server(folder, cache) as server:
            tool = title.split()[0].rstrip(",")
            times = [timed(perform, server, tool, each) for each in (arguments, second[title][0], second[title][0])]
        shutil.rmtree(cache / "pages", ignore_errors=True)
        done = timed(
            subprocess.run, [*COMMAND, *command], env=environment(cache_dir=cache), check=True, capture_output=True
        )
        cells = " | ".join(f"{seconds:.2f}" for seconds in (*times, done))
        print(f"| {title} | {cells} | {server.peak_mb} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("corpus", "pdf_folder", "dense_page"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--times", type=int, default=1, help="how many times the usual size")
    parser.add_argument("--only", default="", help="a part of the titles to run")
    options = parser.parse_args()
    chance, times = random.Random(0), options.times
    samples = chance.sample(load_corpus(options.corpus), 2 * SCANS * times)
    pdfs = chance.sample(sorted(options.pdf_folder.rglob("*.pdf")), 2 * PDF_PAGES * times)
    with tempfile.TemporaryDirectory() as scratch:
        folder, started = Path(scratch).resolve(), time.perf_counter()
        with Client(allowed_dirs=folder, cache_dir=folder / "cache") as server:
            server.tools()
            print(f"From launch to the tool list: {time.perf_counter() - started:.2f} s")
            first, second = (
                rows(folder / f"half{n}", samples[n::2], pdfs[n::2], options.dense_page, times) for n in (0, 1)
            )
            page = folder / "half0" / "scans" / samples[0].image.name
            print(f"A first page, which compiles the networks: {timed(server.call, 'ocr_image', path=page):.2f} s\n")
        time_rows(folder, {title: row for title, row in first.items() if options.only in title}, second)


if __name__ == "__main__":
    main()
