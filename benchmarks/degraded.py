"""Word error with and without preprocess, on a corpus's pages after each kind of damage.

python -m benchmarks.degraded CORPUS [--every N] [--engine NAME]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.client import Client
from benchmarks.corpus import load_corpus, mean_over_kinds

NOISE = np.random.default_rng(0)
DAMAGE = {
    "none": lambda pixels: pixels,
    "specks": lambda pixels: np.where(
        NOISE.random(pixels.shape) < 0.05, 255 * NOISE.integers(2, size=pixels.shape), pixels
    ),
    "grain": lambda pixels: 0.6 * pixels + 60 + NOISE.normal(0, 25, pixels.shape),
    "shadow": lambda pixels: (0.4 * pixels + 150) * np.linspace(1, 0.25, pixels.shape[1]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=6)
    parser.add_argument("--engine", default="auto")
    options = parser.parse_args()
    samples = load_corpus(options.corpus)[:: options.every]
    print("| Damage | By default | With preprocess |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Client(allowed_dirs=folder, cache_mb=0) as server:
        for name, damage in DAMAGE.items():
            for number, sample in enumerate(samples):
                pixels = damage(np.asarray(Image.open(sample.image).convert("L"), np.float32))
                Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8)).save(Path(folder, f"{number}.bmp"))
            cells = []
            for preprocess in (False, True):
                job = {"engine": options.engine, "preprocess": preprocess}
                pages = [
                    page for reply in server.replies("batch_ocr", paths=[folder], **job) for page in reply["results"]
                ]
                rates = mean_over_kinds(
                    (each.kind, *each.word_errors(page["text"])) for each, page in zip(samples, pages, strict=True)
                )
                cells.append(f"{rates['mean']:.1f}")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
