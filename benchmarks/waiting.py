"""How long 24 pages take through a stand-in model that needs a second for each, 12 at a time, from a cold server.

python -m benchmarks.waiting
"""

import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.client import Client
from benchmarks.model_server import ModelServer

PAGES, CONCURRENCY = 24, 12
FIXTURES = Path(__file__).parents[1] / "fixtures"


def main():
    text, receipt = (FIXTURES / "receipt.gt.txt").read_text("utf-8"), Image.open(FIXTURES / "receipt.png")
    with tempfile.TemporaryDirectory() as folder, ModelServer(Path(folder)) as model:
        paths = [Path(folder, f"{number}.png") for number in range(PAGES)]
        for number, path in enumerate(paths):
            receipt.crop((0, 0, receipt.width - number, receipt.height)).save(path)
        model.reply = lambda _: time.sleep(1) or text
        model.write_profile(concurrency=CONCURRENCY)
        with Client(allowed_dirs=folder, engines_dir=folder, cache_mb=0) as server:
            started = time.perf_counter()
            summary = server.replies("batch_ocr", paths=paths, engine="model")[-1]["summary"]
            seconds = time.perf_counter() - started
    print(f"{summary['done']} pages read, with {len(model.requests)} requests, in {seconds:.1f} s")


if __name__ == "__main__":
    main()
