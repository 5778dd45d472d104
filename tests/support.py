"""What the tests share."""

import base64
import io
import json
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import jsonschema
import pytest
from PIL import Image
from rapidfuzz.distance import Levenshtein

from benchmarks.client import COMMAND, Client, ToolError, environment
from ocr_eval_mcp.engines.process import find_program
from ocr_eval_mcp.engines.tesseract.engine import Tesseract, install_command
from ocr_eval_mcp.runtime.fingerprint import PACKAGE

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
STAND_IN = Path(__file__).with_name("stand_in.py")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links, pipes or signals")


def needs_program(name):
    return pytest.mark.skipif(not find_program([name]), reason=f"{name} is not installed")


@cache
def needs_tesseract(*languages):
    probe = Tesseract().probe()
    is_missing = not probe.available or probe.lacks(["en", *languages])
    return pytest.mark.skipif(bool(is_missing), reason=f"needs Tesseract: {install_command(languages)}")


def truth(name):
    return (FIXTURES / f"{name}.gt.txt").read_text("utf-8").strip()


def picture(name):
    return Image.open(FIXTURES / f"{name}.png")


def assert_reads(text, expected, slips=2):
    assert Levenshtein.distance(" ".join(text.split()), " ".join(expected.split())) <= slips, text


def word_box(page, text):
    return next(word["bbox"] for line in page["lines"] for word in line["words"] if word["text"].startswith(text))


def assert_near(box, expected, pixels=8):
    assert max(abs(a - b) for a, b in zip(box, expected, strict=True)) <= pixels, (box, expected)


def pictures_of(result):
    blocks = [block for block in result["content"] if block["type"] == "image"]
    return [Image.open(io.BytesIO(base64.b64decode(block["data"]))) for block in blocks]


# Compiling the networks and reading the fixtures anew would be most of each short test's time.
SHARED_CACHE = tempfile.TemporaryDirectory()
# In MB: too small for any page, but the compiled networks are kept.
NO_PAGES = 1e-6


def cache_with_networks(folder):
    networks = Path(SHARED_CACHE.name) / "networks"
    networks.mkdir(0o700, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    (folder / "networks").symlink_to(networks)
    return folder


def run_cli(*arguments, cwd=None, **settings):
    usual = {"cache_mb": 0} if "cache_dir" in settings else {"cache_dir": SHARED_CACHE.name}
    env = environment(**usual | settings)
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", env=env, cwd=cwd, timeout=120
    )


def copy_of_package(folder):
    """To be changed, and run with its parent as PYTHONPATH."""
    return shutil.copytree(PACKAGE, folder / "code" / PACKAGE.name)


def output_of(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, check=True, encoding="utf-8").stdout


def write_profile(folder, name, *behaviour, **options):
    """An engine that runs the stand-in, which logs each page to `name.log` beside the profile."""
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-S", str(STAND_IN), "{input}", str(folder / f"{name}.log"), *map(str, behaviour)]
    table = {"adapter": "command", "command": command, "family": name, "untouched": True} | options
    (folder / f"{name}.toml").write_text(
        "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items()), "utf-8"
    )


def pages_logged(folder, name):
    log = folder / f"{name}.log"
    return [int(line) for line in log.read_text().split()] if log.exists() else []


def numbered_pages(folder, count):
    """Tiny pictures whose width is their number, which is how the stand-in tells them apart."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, count + 1):
        Image.new("L", (number, 8), 255).save(folder / f"page{number}.png")
    return folder


class CheckedClient(Client):
    """Holds every reply to the rules that all tools share."""

    _schemas = None

    def answer(self, tool, result):
        text = result["content"][0]["text"]
        assert len(text.encode()) <= 40_000
        assert len(json.dumps(result)) <= 950_000
        answer = json.loads(text, parse_constant=pytest.fail)
        self._schemas = self._schemas or {name: each.get("outputSchema") for name, each in self.tools().items()}
        if result.get("isError"):
            assert "structuredContent" not in result
            assert set(answer["error"]) == {"code", "message", "hint", "retryable"}
            assert answer["error"]["hint"]
        elif self._schemas[tool]:
            assert result["structuredContent"] == answer
            jsonschema.Draft202012Validator(self._schemas[tool]).validate(answer)
        else:
            assert "structuredContent" not in result
        assert '"internal_error"' not in text
        return super().answer(tool, result)

    def error(self, tool, /, **arguments):
        with pytest.raises(ToolError) as caught:
            self.call(tool, **arguments)
        return caught.value
