"""Times every tool and command on drawn inputs, and checks how time and memory grow.

    python -m benchmarks.tools [SECTION...]

Cold is a new server's first call, warm the next one on other content, and cached that one again. The command starts
from nothing, with an empty cache.
"""

import argparse
import os
import random
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pymupdf
from PIL import Image

from benchmarks.client import COMMAND, Client, environment
from fixtures import drawing

WORDS = " ".join(drawing.PROSE).split()
SOURCE = Path(__file__).parent.parent / "src"


def prose(seed, count):
    return " ".join(random.Random(seed).choices(WORDS, k=count))


def document(seed, pages, words=330):
    """A4 pages of about 1,800 characters, each ending in a total."""
    result = pymupdf.open()
    for number in range(pages):
        lines = [*drawing.wrap(prose(f"{seed} {number}", words), 460, 12), f"Total: {number + 10}.50"]
        result.new_page().insert_text((65, 80), lines, fontname="tiro", fontsize=12, lineheight=1.6)
    return result


def scans(folder, seed, count, dpi=300, words=330):
    folder.mkdir()
    for page in document(seed, count, words):
        page.get_pixmap(dpi=dpi, colorspace="gray").pil_save(folder / f"{page.number}.png", compress_level=1)
        (folder / f"{page.number}.gt.txt").write_text(page.get_text(), "utf-8")
    return folder


def saved(content, path):
    if isinstance(content, str):
        path.write_text(content, "utf-8")
    else:
        content.ez_save(path)
    return path


def misread(text, rate=0.02):
    chance = random.Random(0)
    return "".join(chance.choice(("", "e", char + "l")) if chance.random() < rate else char for char in text)


def inputs(folder, seed):
    """For each row of the table: the tool, its arguments, and the command that does the same."""
    folder.mkdir()
    pages, out = scans(folder / "scans", seed, 10), folder / "out"
    page, digital = pages / "0.png", saved(document(seed, 200), folder / "digital.pdf")
    book = prose(seed, 185_000)
    truth, reading = saved(book, folder / "book.gt.txt"), saved(misread(book), folder / "book.txt")
    code = "".join(path.read_text("utf-8") for path in sorted(SOURCE.rglob("*.py")))
    code = saved(f"# {seed}\n{code * 4}"[:1_000_000], folder / "code.txt")
    routine = saved('[[steps]]\nanchor = "Total"', folder / "total.toml")
    every = ["txt", "json", "hocr", "alto", "pdf"]
    return {
        "list_engines": ({}, ["engines"]),
        "ocr_image, 1 page": ({"path": page}, ["ocr", page]),
        "ocr_pdf, 200 born-digital pages": ({"path": digital}, ["ocr", digital]),
        "batch_ocr, 10 pages": ({"paths": [pages]}, ["ocr", pages]),
        "compare_engines, 1 page": ({"path": page}, ["compare", page]),
        "evaluate_accuracy, 1 page": ({"ocr_path": page, "ground_truth_path": pages}, ["evaluate", page, pages]),
        "evaluate_accuracy, 1,000,000 characters": (
            {"ocr_path": reading, "ground_truth_path": truth},
            ["evaluate", reading, truth],
        ),
        "export_ocr, 10 pages in 5 formats": (
            {"paths": [pages], "output_dir": out, "formats": every, "overwrite": True},
            ["export", pages, "--output-dir", out, "--formats", ",".join(every), "--overwrite"],
        ),
        "view_page": ({"path": page}, ["view", page, out / "view.png"]),
        "find_text, 200 born-digital pages": (
            {"path": digital, "anchor": "Total"},
            ["find", digital, "--anchor", "Total"],
        ),
        "erase (find, preview, commit), 1 page": (
            {"path": page, "output_path": out / "erased.png"},
            ["edit", page, "--anchor", "Total", "--operation", "erase", "--output", out / "erased-too.png"],
        ),
        "run_routine, 10 pages": (
            {"steps": [{"anchor": "Total"}], "paths": [pages]},
            ["routine", pages, "--file", routine],
        ),
        "pack_text, 1 MB": ({"paths": [code], "max_pages": 50}, ["pack", code, "--output-dir", out]),
    }


def perform(server, tool, arguments):
    if tool != "erase":
        return server.replies(tool, **arguments)
    ids = [match["id"] for match in server.call("find_text", path=arguments["path"], anchor="Total")["matches"]]
    token = server.call("preview_edit", path=arguments["path"], match_ids=ids, operation="erase")["preview_token"]
    return server.call("commit_edit", preview_token=token, output_path=arguments["output_path"], overwrite=True)


def timed(work, *arguments, **keywords):
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


@contextmanager
def new_server(folder):
    """With `peak_mb`: the most memory that it and its workers have held together."""
    with Client(allowed_dirs=folder, cache_dir=tempfile.mkdtemp(dir=folder), toolsets="all") as server:
        root, server.peak_mb = psutil.Process(server.process.pid), 0

        def watch():
            while server.process.poll() is None:
                with suppress(psutil.Error):
                    held = sum(each.memory_info().rss for each in (root, *root.children(recursive=True)))
                    server.peak_mb = max(server.peak_mb, held // 10**6)
                time.sleep(0.2)

        threading.Thread(target=watch, daemon=True).start()
        yield server


def each_tool(folder):
    started = time.perf_counter()
    with Client(allowed_dirs=folder) as server:
        server.tools()
        print(f"From launch to the tool list: {time.perf_counter() - started:.2f} s\n")
    first, second = inputs(folder / "first", 1), inputs(folder / "second", 2)
    print("| Seconds | Cold | Warm | Cached | Command | Peak MB |\n|---|---|---|---|---|---|")
    for title, (arguments, command) in first.items():
        with new_server(folder) as server:
            tool = title.split()[0].rstrip(",")
            times = [timed(perform, server, tool, each) for each in (arguments, second[title][0], second[title][0])]
        env = environment(cache_dir=tempfile.mkdtemp(dir=folder))
        times.append(timed(subprocess.run, [*COMMAND, *command], env=env, check=True, capture_output=True))
        print(f"| {title} | {' | '.join(f'{seconds:.2f}' for seconds in times)} | {server.peak_mb} |", flush=True)


def growth(folder):
    print("| batch_ocr, short pages | Seconds | Again, cached | Peak MB |\n|---|---|---|---|")
    for count in (100, 1000):
        pages = scans(folder / f"growth-{count}", count, count, dpi=100, words=40)
        with new_server(folder) as server:
            first, again = (timed(server.replies, "batch_ocr", paths=[pages]) for _ in range(2))
        print(f"| {count} | {first:.1f} | {again:.2f} | {server.peak_mb} |", flush=True)


def tenfold(folder):
    crowd = folder / "crowd"
    crowd.mkdir()
    Image.new("L", (200, 100), 255).save(crowd / "0.png")
    for number in range(1, 50_000):
        (crowd / f"{number}.png").write_bytes((crowd / "0.png").read_bytes())
    sheet = pymupdf.open()
    poster, tiles = sheet.new_page(width=2384, height=3370), document("sheet", 16)
    for at in range(16):
        poster.show_pdf_page(pymupdf.Rect(0, 0, 595, 842) + (595 * (at % 4), 842 * (at // 4)) * 2, tiles, at)
    poster.get_pixmap(dpi=300, colorspace="gray").pil_save(folder / "a0.png", compress_level=1)
    pairs = folder / "pairs"
    pairs.mkdir()
    for number in range(2000):
        saved(
            misread(saved(prose(number, 330), pairs / f"{number}.gt.txt").read_text("utf-8")), pairs / f"{number}.txt"
        )
    digital = saved(document("long", 2000), folder / "long.pdf")
    print("| Large inputs, cold | Seconds | Peak MB |\n|---|---|---|")
    jobs = {
        "batch_ocr, first reply for 50,000 files": lambda: server.call("batch_ocr", paths=[crowd]),
        "ocr_image, an A0 sheet of 140 megapixels": lambda: server.replies("ocr_image", path=folder / "a0.png"),
        "ocr_pdf with find, 2,000 born-digital pages": lambda: server.replies(
            "ocr_pdf", path=digital, find="Total 1234.50"
        ),
        "evaluate_accuracy, 2,000 text pairs": lambda: server.replies(
            "evaluate_accuracy", ocr_path=pairs, ground_truth_path=pairs
        ),
    }
    for title, job in jobs.items():
        with new_server(folder) as server:
            print(f"| {title} | {timed(job):.1f} | {server.peak_mb} |", flush=True)


def main():
    sections = {section.__name__: section for section in (each_tool, growth, tenfold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=sections, help=f"any of {', '.join(sections)}")
    print(f"{os.cpu_count()} cores")
    for name in parser.parse_args().sections:
        with tempfile.TemporaryDirectory() as folder:
            print()
            sections[name](Path(folder).resolve())


if __name__ == "__main__":
    main()
