"""Reads a fixture through a real vision model, twice, and checks the page. CI does not run it.

    python -m scripts.check_vision_model PROFILE.toml

The profile's server must be running. engines/openai/README.md names a small model that needs no GPU.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.client import Client, ToolError

FIXTURES = Path(__file__).parents[1] / "fixtures"
PAGE, TRUTH = FIXTURES / "letter.png", FIXTURES / "letter.gt.txt"


def faults_of(server, engine):
    started = time.perf_counter()
    page = server.replies("ocr_image", path=PAGE, engine=engine, detail="words")[-1]
    print(f"{page['text']}\n\nRead in {time.perf_counter() - started:.0f} s.")
    words = [word for line in page["lines"] for word in line["words"]]
    boxed = sum(word["bbox"] is not None for word in words)
    print(f"{boxed} of {len(words)} words have boxes, and {page['doubtful_count']} are doubtful.")
    started = time.perf_counter()
    scores = server.replies("evaluate_accuracy", ocr_path=PAGE, ground_truth_path=TRUTH, engine=f"{engine},rapidocr")
    row = next(row for row in scores[-1]["leaderboard"] if row["engine"] == engine)
    print(f"Scored from the cache in {time.perf_counter() - started:.1f} s: {row}")
    yield from page["warnings"]
    if row["cer"] > 0.02:
        yield "More than 2% of the characters are wrong."
    if boxed < 0.95 * len(words):
        yield "Too few words have boxes."


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("profile", type=Path)
    profile = parser.parse_args().profile.resolve()
    with (
        tempfile.TemporaryDirectory() as cache,
        Client(allowed_dirs=FIXTURES, engines_dir=profile.parent, cache_dir=cache) as server,
    ):
        try:
            faults = list(faults_of(server, profile.stem.lower()))
        except ToolError as error:
            faults = [error.message, error.hint]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
