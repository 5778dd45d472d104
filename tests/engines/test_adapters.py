import re
import shutil
import sys

import pytest

from ocr_eval_mcp.engines.registry import Registry
from ocr_eval_mcp.settings import Settings
from tests.support import (
    FIXTURES,
    ROOT,
    assert_near,
    assert_reads,
    needs_program,
    needs_tesseract,
    posix_only,
    truth,
    word_box,
    write_profile,
)

PLUGIN = """
from ocr_eval_mcp.engines.protocol import Probe
from ocr_eval_mcp.model import Line

class Measure:
    def probe(self):
        return Probe(version="2.0")

    def read(self, canvas):
        print("a stray line on stdout")
        return [Line.of_text(f"{len(canvas.found.strips)} pieces")]
"""


def engines_of(server):
    return {engine["name"]: engine for engine in server.call("list_engines")["engines"]}


@pytest.mark.parametrize(
    "engine",
    ["rapidocr-stock", *(pytest.param(name, marks=needs_tesseract()) for name in ("tesseract", "tesseract-stock"))],
)
def test_each_engine_gives_real_lines_and_the_same_boxes(server, engine):
    page, reference = (
        server.call("ocr_image", path=FIXTURES / "letter.png", engine=name, detail="words")
        for name in (engine, "rapidocr")
    )
    assert_reads(page["text"], truth("letter"))
    assert (page["engine"], page["line_count"]) == (engine, reference["line_count"])
    assert 0.8 < page["mean_confidence"] <= 1
    assert_near(word_box(page, "harbour"), word_box(reference, "harbour"), 12)


@needs_tesseract()
@needs_program("ocrad")
def test_the_example_profiles_work(server, engines_dir):
    for profile in ROOT.glob("engines/*/*.toml"):
        # Those of vision models name servers that no test may reach.
        if profile.parent.name != "openai":
            shutil.copy(profile, engines_dir)
    engines = engines_of(server)
    assert {name: each["status"] for name, each in engines.items() if each["status"] != "ready"} == dict.fromkeys(
        ("finereader", "finereader-slow", "rapidocr-own-model"), "not_installed"
    )
    for name in ("tesseract-block", "rapidocr-float", "rapidocr-no-flip", "ocrad"):
        assert "HARBOUR" in server.call("ocr_image", path=FIXTURES / "receipt.png", engine=name)["text"]
    page = server.call("ocr_image", path=FIXTURES / "receipt.png", engine="ocrad")
    assert (page["mean_confidence"], page["lines"][0]["bbox"], engines["ocrad"]["version"][:2]) == (None, None, "0.")


@posix_only
@needs_tesseract()
def test_a_missing_engine_names_its_command_and_is_picked_up_without_a_restart(start_server, tmp_path):
    server, job = start_server(tesseract=tmp_path / "tesseract"), {"path": FIXTURES / "receipt.png"}
    assert "install tesseract" in engines_of(server)["tesseract"]["hint"]
    assert {server.error("ocr_image", **job, engine=name).code for name in ("tesseract", "consensus")} == {
        "engine_not_available"
    }
    assert [
        each["ok"] for each in server.call("compare_engines", **job, engines=["rapidocr", "tesseract"])["engines"]
    ] == [True, False]
    (tmp_path / "tesseract").symlink_to(shutil.which("tesseract"))
    assert server.call("ocr_image", **job, engine="consensus")["engines_used"] == ["rapidocr", "tesseract"]


def test_an_entry_point_adds_an_engine(start_server, tmp_path):
    (tmp_path / "measure.py").write_text(PLUGIN)
    package = tmp_path / "measure-2.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: measure\nVersion: 2.0\n")
    (package / "entry_points.txt").write_text(
        "[ocr_eval_mcp.engines]\nmeasure = measure:Measure\nlost = nowhere:Lost\n"
    )
    server = start_server(PYTHONPATH=tmp_path)
    assert (engines_of(server)["measure"]["version"], engines_of(server)["lost"]["status"]) == ("2.0", "broken")
    assert server.call("ocr_image", path=FIXTURES / "letter.png", engine="measure")["text"] == "6 pieces"


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ("adapter = ", "line 1|end of document"),
        ('adapter = "nope"', "adapter must be"),
        ('adapter = "tesseract"\npms = 6', "pms"),
        ('adapter = "command"\ncommand = ["x"]', "{input}"),
        ('format = 2\nadapter = "tesseract"', "format"),
    ],
)
def test_a_bad_profile_names_its_fault_and_stops_no_other(engines_dir, profile, cause):
    (engines_dir / "bad.toml").write_text(profile)
    registry = Registry(Settings(engines_dir=engines_dir))
    assert re.search(cause, registry.get("bad").probe.hint)
    assert "rapidocr" in [spec.name for spec in registry.usable()]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_profile_saved_by_notepad_works(engines_dir, encoding):
    (engines_dir / "Mine.TOML").write_text('# Größe\r\nadapter = "rapidocr"\r\n', encoding)
    assert Registry(Settings(engines_dir=engines_dir)).get("mine").probe.available


def test_arguments_reach_the_program_with_no_shell(server, engines_dir):
    write_profile(engines_dir, "echo", "say", "$(id); `id` %PATH% {lang}")
    assert server.call("ocr_image", path=FIXTURES / "letter.png", engine="echo")["text"] == "$(id); `id` %PATH%"


FINEREADER = """#!{python} -S
import os, sys, time
words, mode = sys.argv[1:], os.environ["MODE"]
said = " ".join(os.path.basename(word) for word in words) + " Größe"
if mode == "hang":
    time.sleep(100)
if mode == "unlicensed":
    sys.exit("no licence")
if mode == "early" and os.fork():
    sys.exit()
if mode == "early":
    time.sleep(0.4)
target = os.environ["CLIPBOARD"] if "Clipboard" in words else next(word for word in words if word.endswith(".txt"))
with open(target, "w", encoding="utf-8-sig" if "Clipboard" not in words else "utf-8") as file:
    for part in (said[:9], said[9:]):
        file.write(part)
        file.flush()
        time.sleep(0.3 * (mode == "early"))
time.sleep(5 * (mode == "early"))
"""
FAKE_CLIPBOARD = """
import os, pathlib
board = pathlib.Path(os.environ["CLIPBOARD"])
def paste(): return board.read_text("utf-8")
def copy(text): board.write_text(text, "utf-8")
"""


@pytest.fixture
def finereader(start_server, engines_dir, tmp_path):
    def start(name, mode, **settings):
        (tmp_path / name).write_text(FINEREADER.format(python=sys.executable), "utf-8")
        (tmp_path / name).chmod(0o755)
        (engines_dir / "finereader.toml").write_text('adapter = "finereader"\nuntouched = true\ntimeout_s = 3')
        return start_server(finereader=tmp_path / name, MODE=mode, XDG_STATE_HOME=tmp_path, **settings)

    return start


@posix_only
@pytest.mark.parametrize(
    ("name", "mode", "expected"),
    [
        ("FineReaderOCR.exe", "early", "page.png /lang English ChinesePRC /out page.txt"),
        ("FineCmd.exe", "plain", "page.png /lang English ChinesePRC /out page.txt /quit"),
        ("abbyyocr11", "plain", "-rl English,ChinesePRC -if page.png -f TextUnicodeDefaults -tet UTF8 -of page.txt"),
    ],
)
def test_finereaders_command_lines(finereader, name, mode, expected):
    page = finereader(name, mode).call("ocr_image", path=FIXTURES / "letter.png", engine="finereader", lang="en+zh")
    assert page["text"] == expected.replace("/", "") + " Größe"


@posix_only
@pytest.mark.parametrize(("mode", "code"), [("hang", "timeout"), ("unlicensed", "engine_failed")])
def test_finereaders_failures(finereader, mode, code):
    assert (
        finereader("FineReaderOCR.exe", mode).error("ocr_image", path=FIXTURES / "letter.png", engine="finereader").code
        == code
    )


@posix_only
def test_finereader_by_clipboard_puts_the_old_content_back(finereader, tmp_path):
    (tmp_path / "pyperclip.py").write_text(FAKE_CLIPBOARD)
    (tmp_path / "board").write_text("my own words")
    server = finereader(
        "FineReaderOCR.exe", "plain", finereader_clipboard=True, CLIPBOARD=tmp_path / "board", PYTHONPATH=tmp_path
    )
    assert (
        server.call("ocr_image", path=FIXTURES / "letter.png", engine="finereader")["text"]
        == "page.png lang English send Clipboard Größe"
    )
    assert (tmp_path / "board").read_text() == "my own words"


@pytest.mark.parametrize(
    ("said", "text"), [("<html><body><p>Total &amp; tax</p></body></html>", "Total & tax"), ("# 5 **", "# 5 **")]
)
def test_only_a_whole_html_page_from_a_command_is_reduced(server, engines_dir, said, text):
    write_profile(engines_dir, "talker", "say", said)
    assert server.call("ocr_image", path=FIXTURES / "receipt.png", engine="talker")["text"] == text
