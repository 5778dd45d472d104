"""What --overwrite may replace, and what --max-cer lets pass."""

import shutil

import pytest
from PIL import Image

from fixtures import drawing
from ocr_eval_mcp.cli.output import Output, csv_bytes
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import Writer
from tests.formats.test_transcript import HOCR
from tests.support import FIXTURES, numbered_pages, posix_only, run_cli, write_profile

PICTURE = drawing.as_png(Image.new("L", (8, 8)))
PRECIOUS = {
    "a.png": PICTURE,
    "scan": PICTURE,
    "misnamed.csv": PICTURE,
    "a.pdf": b"%PDF-1.4",
    "a.gt.txt": b"words",
    "blank.txt": b"",
    "a.html": HOCR.encode(),
    "a.md": b"words",
    "a.truth": b"words",
}


class AnyCall:
    guard = Guard(None)


def output(path):
    return Output(AnyCall(), str(path), overwrite=True)


@pytest.mark.parametrize("name", PRECIOUS)
def test_an_output_that_knows_no_sources_replaces_no_scan_or_transcript(tmp_path, name):
    early = output(tmp_path / name)
    (tmp_path / name).write_bytes(PRECIOUS[name])
    with pytest.raises(OcrError, match="scan or a transcript"):
        output(tmp_path / name)
    with pytest.raises(OcrError, match="scan or a transcript"):
        early.write(b"rows")
    assert (tmp_path / name).read_bytes() == PRECIOUS[name]


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_an_earlier_picture_is_replaced(tmp_path, name):
    output(tmp_path / name).write_picture(PICTURE)
    output(tmp_path / name).write_picture(drawing.as_png(Image.new("L", (5, 5))))
    assert Image.open(tmp_path / name).size == (5, 5)


@pytest.mark.parametrize(("name", "earlier"), [("a.csv", b"a;b"), ("a.txt", csv_bytes(["path", "page"], []))])
def test_an_earlier_table_is_replaced(tmp_path, name, earlier):
    (tmp_path / name).write_bytes(earlier)
    output(tmp_path / name).write(b"rows")
    assert (tmp_path / name).read_bytes() == b"rows"


@posix_only
def test_a_writer_replaces_no_transcript_and_nothing_behind_a_link(tmp_path):
    (tmp_path / "a.gt.txt").write_text("words")
    (tmp_path / "a.png").write_bytes(PICTURE)
    (tmp_path / "link.png").symlink_to("a.png")
    for name in ("a.gt.txt", "link.png"):
        with pytest.raises(OcrError, match="scan or a transcript"):
            Writer(Guard(None), [], overwrite=True).write(tmp_path / name, b"%PDF-")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate . --csv a.gt.txt",
        "evaluate . --report a.png",
        "compare . --report a.png",
        "routine . --file r.toml --csv a.png",
        "view a.png b.png",
    ],
)
def test_no_command_replaces_a_scan_or_a_transcript(tmp_path, command):
    for name in ("a.png", "b.png"):
        shutil.copy(FIXTURES / "receipt.png", tmp_path / name)
    (tmp_path / "a.gt.txt").write_text("words")
    (tmp_path / "r.toml").write_text('[[steps]]\nanchor = "Total"')
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "output_exists" in run_cli(*command.split(), "--overwrite", cwd=tmp_path).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("readings", "status"), [([], 1), (["b.txt", "b.png.ocr.txt"], 1), (["b.txt", "c.txt"], 0)])
def test_a_transcript_without_one_reading_fails_the_gate(tmp_path, readings, status):
    for name in ("gt/a.txt", "gt/b.txt", "out/a.txt", *(f"out/{name}" for name in readings)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("words")
    done = run_cli("evaluate", "out", "gt", "--max-cer", 0.5, cwd=tmp_path)
    assert done.returncode == status
    assert ("no single reading" in done.stderr) == bool(status)


@posix_only
def test_a_report_holds_no_option_of_a_profile(engines_dir, tmp_path):
    write_profile(engines_dir, "one", command=["true", "sk-secret", "{input}"])
    write_profile(engines_dir, "two")
    scan, report = numbered_pages(tmp_path / "in", 1) / "page1.png", tmp_path / "out.html"
    job = ["--ground-truth-text", "page 1", "--engine", "one,two", "--report", report, "--json"]
    done = run_cli("evaluate", scan, *job, engines_dir=engines_dir)
    assert "Version and settings" in report.read_text("utf-8")
    assert "sk-secret" not in report.read_text("utf-8") + done.stdout
