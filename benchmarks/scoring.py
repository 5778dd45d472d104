"""Our scores of real OCR output beside jiwer's and dinglehopper's, and the time that a folder of text pairs takes.

python -m benchmarks.scoring CORPUS [--dinglehopper PROGRAM]
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import jiwer

from benchmarks.client import COMMAND, Client
from benchmarks.corpus import load_corpus
from benchmarks.timing import timed
from ocr_eval_mcp.scoring.metrics import score
from ocr_eval_mcp.scoring.normalise import normalise


def counts_of(peer):
    return peer.hits, peer.substitutions, peer.deletions, peer.insertions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--dinglehopper", default="dinglehopper")
    options = parser.parse_args()
    samples = load_corpus(options.corpus)
    with Client(allowed_dirs=options.corpus.resolve()) as server:
        replies = server.replies("batch_ocr", paths=[sample.image for sample in samples])
    texts = {page["path"]: page["text"] for reply in replies for page in reply["results"]}
    pairs = [
        (normalise(sample.truth, "standard"), normalise(texts[str(sample.image)], "standard")) for sample in samples
    ]
    scores = [score(truth, [reading], "standard") for truth, reading in pairs]
    same = sum(
        (ours.words, ours.chars) == (counts_of(jiwer.process_words(*pair)), counts_of(jiwer.process_characters(*pair)))
        for ours, pair in zip(scores, pairs, strict=True)
    )
    print(f"word and character counts equal jiwer's on {same} of {len(pairs)} pages")
    with tempfile.TemporaryDirectory() as name:
        truths, readings, reports = folders = [Path(name, each) for each in ("truths", "readings", "reports")]
        for side, folder in enumerate(folders[:2]):
            folder.mkdir()
            for number, pair in enumerate(pairs):
                (folder / f"{number}.txt").write_text(pair[side], "utf-8")
        commands = (
            [*COMMAND, "evaluate", readings, truths],
            [options.dinglehopper, "--plain-encoding", "utf-8", truths, readings, "report", reports],
        )
        ours, theirs = (timed(subprocess.run, command, check=True, capture_output=True) for command in commands)
        print(f"the folder takes {ours:.2f} s, and {theirs:.2f} s in dinglehopper")
        rates = [
            json.loads((reports / f"{number}.txt-report.json").read_text("utf-8"))["cer"]
            for number in range(len(pairs))
        ]
    for sample, pair, ours, theirs in zip(samples, pairs, scores, rates, strict=True):
        if abs(ours.chars.rate - theirs) > 1e-9:
            odd = "".join(sorted({char for char in "".join(pair) if not char.isascii() and not char.isalpha()}))
            print(f"{sample.image.name}: CER {ours.chars.rate:.4f}, and {theirs:.4f} in dinglehopper; it has {odd}")


if __name__ == "__main__":
    main()
