import csv
import json
import shutil

import pytest
from lxml import html
from PIL import Image

from fixtures import drawing
from tests.support import FIXTURES, needs_tesseract, numbered_pages, run_cli, truth, write_profile

HOSTILE = '<img src=x onerror="alert(1)"> [red]salt[/red] \x1b[2J'


def test_ocr_prints_the_text_or_the_tools_result(server):
    done = run_cli("ocr", FIXTURES / "receipt.png")
    assert (done.returncode, done.stdout) == (0, truth("receipt") + "\n")
    printed = json.loads(run_cli("ocr", FIXTURES / "scanned.pdf", "--pages", "2", "--json").stdout)
    assert printed["full_text"] == server.call("ocr_pdf", path=FIXTURES / "scanned.pdf", pages="2")["full_text"]


def test_a_job_runs_to_its_end_and_a_failure_sets_the_status(engines_dir, tmp_path):
    write_profile(engines_dir, "fake", "say", "word " * 4000 + HOSTILE, "fail_on", 2)
    done = run_cli(
        "ocr", numbered_pages(tmp_path / "in", 5), "--engine", "fake", engines_dir=engines_dir, call_seconds=0.01
    )
    assert (done.returncode, done.stdout.count("[red]salt[/red]"), "\x1b" in done.stdout) == (1, 4, False)
    assert "out of toner" in done.stderr


def test_an_error_has_its_hint_and_no_trace():
    done = run_cli("ocr", FIXTURES / "leter.png", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "file_not_found")
    assert ("letter.png" in done.stderr, "Traceback" in done.stderr) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["engines"], "rapidocr"),
        (["ocr", FIXTURES / "receipt.png", "--detail", "words"], "confidence"),
        (["ocr", "--glob", FIXTURES / "r*.png", "--detail", "summary"], "weakest"),
        (["find", FIXTURES / "receipt.png", "--anchor", "total"], "36.78"),
        (["evaluate", FIXTURES / "receipt.png", FIXTURES / "receipt.gt.txt"], "CER 0.00%"),
        (["pack", FIXTURES / "letter.gt.txt"], "Plain text is cheaper"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_readable_output(arguments, printed):
    done = run_cli(*arguments)
    assert (done.returncode, printed in done.stdout) == (0, True), done.stderr


def test_commands_that_write(tmp_path):
    source = shutil.copy(FIXTURES / "receipt.png", tmp_path / "a.png")
    (tmp_path / "r.toml").write_text('[[steps]]\nanchor = "Total"\n[[steps]]\ntext = "Tax"\noperation = "circle"')
    commands = [
        "export a.png --output-dir . --formats txt,alto",
        "view a.png part.jpg --bbox 0,0,200,100",
        "edit a.png --anchor Account --operation erase --output b.png",
        "routine a.png --file r.toml --csv rows.csv --output-dir marked",
        "pack a.png.ocr.txt --output-dir packed",
    ]
    for command in commands:
        done = run_cli(*command.split(), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert (Image.open(tmp_path / "part.jpg").format, Image.open(tmp_path / "marked" / "a.png").mode) == ("JPEG", "RGB")
    assert Image.open(tmp_path / "b.png").tobytes() != Image.open(source).tobytes()
    assert '"36.78"' in (tmp_path / "rows.csv").read_text("utf-8")
    assert (tmp_path / "packed" / "page-001.png").exists()
    assert "output_exists" in run_cli("view", "a.png", "a.png", "--overwrite", cwd=tmp_path).stderr


def test_evaluate_fails_a_build_and_writes_a_safe_csv_and_report(tmp_path):
    (tmp_path / "=SUM(1).txt").write_text("one tow " + HOSTILE)
    (tmp_path / "=SUM(1).gt.txt").write_text("one two " + HOSTILE)
    (tmp_path / "r.toml").write_text("[[steps]]\nname = '@total'\nregex = '=.*'")
    job = ["evaluate", ".", "--overwrite", "--csv", ".out.csv", "--report", ".out.html", "--max-cer"]
    assert [run_cli(*job, limit, cwd=tmp_path).returncode for limit in (0.01, 0.1)] == [1, 0]
    page = html.parse(tmp_path / ".out.html")
    assert (page.xpath("//del/text()"), page.xpath("//ins/text()"), page.xpath("//img")) == (["two"], ["tow"], [])
    assert len(list(csv.reader((tmp_path / ".out.csv").read_text("utf-8-sig").splitlines()))) == 2
    document = drawing.new_pdf(300, 80)
    drawing.write(document[0], 20, 40, "=SUM(A1);+2")
    document.save(tmp_path / "a.pdf")
    run_cli("routine", "a.pdf", "--file", "r.toml", "--csv", "rows.csv", cwd=tmp_path)
    (row,) = csv.DictReader((tmp_path / "rows.csv").read_text("utf-8-sig").splitlines())
    assert (row["step"], row["text"]) == ("'@total", "'=SUM(A1);'+2")


@needs_tesseract()
def test_the_compare_report_is_one_file_with_a_crop_for_each_dispute(engines_dir, tmp_path):
    write_profile(engines_dir, "odd", "say", truth("worn").replace("surveyor", "<script>surveyor"))
    done = run_cli(
        "compare", FIXTURES / "worn.jpg", "--report", tmp_path / "out.html", "--json", engines_dir=engines_dir
    )
    page, count = html.parse(tmp_path / "out.html"), json.loads(done.stdout)["dispute_count"]
    assert len(page.xpath("//div[@class='page']/a")) == len(page.xpath("//td/img")) == count > 0
    assert all(link.startswith(("data:", "#")) for link in page.xpath("//@src | //@href"))
    assert (page.xpath("//script"), "<script>surveyor" in page.xpath("//td/text()")) == ([], True)
