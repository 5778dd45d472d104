"""Records the range of every channel that the int8 convolutions take in, on drawn and roughened pages.

python -m scripts.calibrate
"""

import json
import random

import cv2
import numpy as np

from fixtures import drawing
from ocr_eval_mcp.imaging.page_image import resized
from ocr_eval_mcp.recognition import detector, network, rows

FONTS = ("tiro", "tibo", "tiit", "helv", "hebo", "cour", "cobo", "cjk")
# Room for real pages, which stray further than drawn ones.
HEADROOM = 1.1


def sample_line(chance):
    kind = chance.random()
    if kind < 0.12:
        return "".join(chr(chance.randint(0x4E00, 0x7FFF)) for _ in range(chance.randint(2, 24)))
    if kind < 0.4:
        parts = ("{:.2f}", "No. {:.0f}", "({:.0f})", "${:,.2f}", "{:.0f}/07/98", "été {:.0f}%", "Größe: {:.1f}", "***")
        return " ".join(chance.choice(parts).format(chance.uniform(0, 9999)) for _ in range(chance.randint(1, 4)))
    line = " ".join(chance.choice(drawing.PROSE).split()[: chance.randint(1, 11)])
    return line.upper() if kind < 0.55 else line


def rough_page(seed):
    chance, noise = random.Random(seed), np.random.default_rng(seed)
    page = drawing.new_pdf(520, 400)[0]
    y = 30
    while y < 380:
        size = chance.choice((8, 9, 10, 11, 12, 18))
        drawing.write(page, chance.randint(15, 90), y, sample_line(chance), size, chance.choice(FONTS))
        if chance.random() < 0.15:
            page.draw_line((10, y + 2), (500, y + 2))
        y += size * chance.uniform(1.2, 2)
    pixels = np.array(drawing.scan(page, chance.choice((90, 120, 200, 300))), np.float32)
    pixels = cv2.GaussianBlur(pixels, (0, 0), chance.uniform(0.2, 0.9)) + noise.normal(0, seed % 4 * 7, pixels.shape)
    if seed % 3 == 0:
        pixels = (pixels > chance.uniform(130, 195)) * 255
    elif seed % 3 == 1:
        pixels = pixels * chance.uniform(0.4, 0.7) + chance.uniform(20, 80)
    return np.clip(255 - pixels if seed % 10 == 9 else pixels, 0, 255).astype(np.uint8)


class Recorder(network.Network):
    """Runs a float model and notes each channel's extremes on the way."""

    def __init__(self, model):
        self.nodes = list(network.dense_convolutions(model))
        self.seen = []
        outputs = [model.get_results()[0].input_value(0), *(node.input_value(0) for node in self.nodes)]
        super().__init__(network.compiled(network.ov.Model(outputs, model.get_parameters())))

    def run(self, pixels):
        result, *inputs = super().run(pixels)
        self.seen.append([(values.min(axis=(1, 2)), values.max(axis=(1, 2))) for values in inputs])
        return [result]

    def ranges(self):
        def rounded(values):
            return [float(f"{value * HEADROOM:.2g}") for value in values]

        found = {}
        for node, extremes in zip(self.nodes, zip(*self.seen, strict=True), strict=True):
            lows, highs = zip(*extremes, strict=True)
            low, high = np.percentile(lows, 1, axis=0), np.percentile(highs, 99, axis=0)
            found[node.get_friendly_name()] = [rounded(np.minimum(low, 0)), rounded(np.maximum(high, 0))]
        return found


def main():
    recorders = {name: Recorder(network.load(name)) for name in ("det", "rec")}
    for seed in range(40):
        pixels = rough_page(seed)
        for region in detector.Detector(recorders["det"]).detect(pixels, 1):
            width = int(np.clip(round(region.aspect * rows.HEIGHT * 0.8 / 64) * 64, 64, 1280))
            recorders["rec"].run(resized(region.crop(pixels), width, rows.PIXEL_ROWS))
    ranges = {name: recorder.ranges() for name, recorder in recorders.items()}
    network.RANGES.write_text(json.dumps(ranges, separators=(",", ":")) + "\n", "utf-8")


if __name__ == "__main__":
    main()
