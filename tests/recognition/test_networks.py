"""The networks as we rebuild them must give what the published ones do."""

import subprocess
import sys

import numpy as np
import pytest

from fixtures import drawing
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.recognition import models, network, rows
from ocr_eval_mcp.recognition.detector import compiled_detector
from ocr_eval_mcp.recognition.protocol import Crop
from tests.support import FIXTURES, run_cli


def crop_of(text):
    page = drawing.new_pdf(12 + 6.6 * len(text), 16)[0]
    drawing.write(page, 6, 12, text, 11, "cour")
    pixels = np.array(drawing.scan(page, 200))
    return Crop(pixels, LineRegion.around(Box(0, 0, *pixels.shape[::-1])), 0.8)


def test_the_detectors_new_head_gives_the_same_map():
    pixels = np.full((128, 384), 255, np.uint8)
    line = crop_of("Lamp oil 7.25").pixels
    pixels[40 : 40 + len(line), 20 : 20 + line.shape[1]] = line
    published, ours = (
        network.Network(build(network.load("det"))).run(pixels)[0] for build in (network.compiled, compiled_detector)
    )
    assert published.max() > 0.9
    assert np.abs(published - ours).max() < 1e-3


def test_lines_that_share_a_row_keep_their_own_words():
    texts = ["7.25", "Lamp oil", "1", "TOTAL", "36.78", "No. 4"]
    crops = list(map(crop_of, texts))
    assert len(rows.packed([piece for crop in crops for piece in rows.pieces_of(crop)])) < len(texts) / 2
    read = [each.line for each in models.recogniser().recognise(crops, False)]
    assert [line.text for line in read] == texts
    assert all(0 < line.box.x0 < line.box.x1 <= crop.region.length for line, crop in zip(read, crops, strict=True))


def test_compiled_networks_are_kept_and_a_damaged_one_is_made_again(tmp_path):
    def read():
        result = run_cli("ocr", FIXTURES / "receipt.png", cache_dir=tmp_path, cache_mb=0.001)
        assert "36.78" in result.stdout
        return {path.name[:3]: path for path in (tmp_path / "networks").glob("[!.]*")}

    kept = read()
    whole, inode = kept["rec"].stat().st_size, kept["det"].stat().st_ino
    kept["rec"].write_bytes(kept["rec"].read_bytes()[:-1000])
    assert read() == kept
    assert kept["rec"].stat().st_size == pytest.approx(whole, abs=500)
    assert kept["det"].stat().st_ino == inode


def test_it_reads_with_the_processor_capped_to_avx2():
    assert "36.78" in run_cli("ocr", FIXTURES / "receipt.png", ONEDNN_MAX_CPU_ISA="AVX2").stdout


# Each thread gives way at every call, so that the other catches it in the middle of anything it does once.
TWO_THREADS = """
import sys, threading, time
import numpy as np
from ocr_eval_mcp.recognition import network

copies = [network.Network(open(sys.argv[1], "rb").read()) for _ in range(2)]
threading.setprofile(lambda frame, event, _: event == "call" and time.sleep(0.001))
threads = [threading.Thread(target=copy.run, args=[np.zeros((64, 64), np.uint8)]) for copy in copies]
for thread in threads:
    thread.start()
"""


def test_two_threads_that_start_on_the_networks_together_do_not_deadlock(tmp_path):
    (tmp_path / "network").write_bytes(network.compiled(network.load("det")))
    run = subprocess.run([sys.executable, "-c", TWO_THREADS, tmp_path / "network"], capture_output=True, timeout=60)
    assert (run.returncode, run.stderr) == (0, b"")
