"""Which engine reads a page, and that each does so on its own."""

import json
import shutil

import pytest

from tests.pipeline.scripts import lines_of, scan_of
from tests.support import FIXTURES, NO_PAGES, assert_reads, needs_tesseract, truth, write_profile

RECEIPT = FIXTURES / "receipt.png"


def write_tesseract_profile(folder):
    program = json.dumps(shutil.which("tesseract"))
    (folder / "mytess.toml").write_text(f'adapter = "tesseract"\nprogram = {program}\n')


def write_russian_command(folder):
    command = json.dumps([shutil.which("tesseract"), "{input}", "stdout", "-l", "{lang}"])
    profile = f'adapter = "command"\ncommand = {command}\nfamily = "other"\n[languages]\nru = "rus"\n'
    (folder / "russian.toml").write_text(profile)


@needs_tesseract()
def test_a_slow_engine_times_out_alone_and_the_consensus_goes_on(start_server, engines_dir):
    write_profile(engines_dir, "slow", "sleep", 100)
    server = start_server(page_seconds=10)
    page = server.replies("ocr_image", path=RECEIPT, engine="consensus")[-1]
    assert sorted(page["engines_used"]) == ["rapidocr", "tesseract"]
    assert page["warnings"][0].startswith("slow is not in this consensus")
    assert_reads(page["text"], truth("receipt"))


@needs_tesseract()
def test_a_profile_of_tesseract_has_its_doubt_thresholds(server, engines_dir):
    write_tesseract_profile(engines_dir)
    profile, built_in = (
        server.call("ocr_image", path=RECEIPT, engine=engine, detail="words") for engine in ("mytess", "tesseract")
    )
    assert profile["doubtful"] == built_in["doubtful"]
    # By any other family's thresholds, each of these would be doubtful.
    words = [word for line in profile["lines"] for word in line["words"]]
    numbers = [word for word in words if word["text"][-1].isdigit() and word["confidence"] < 0.99]
    assert profile["doubtful_count"] < len(numbers)


@needs_tesseract("ru")
@pytest.mark.parametrize(("engine", "write"), [("mytess", write_tesseract_profile), ("russian", write_russian_command)])
def test_auto_uses_any_local_engine_that_has_the_script(server_without_tesseract, engines_dir, tmp_path, engine, write):
    write(engines_dir)
    scan_of(lines_of("ru")).save(tmp_path / "page.png")
    server = server_without_tesseract
    for lang in ("ru", "auto"):
        page = server.call("ocr_image", path=tmp_path / "page.png", lang=lang)
        assert (lang, page["engine"], page["lang"], page["warnings"]) == (lang, engine, "ru", [])
        assert_reads(page["text"], " ".join(lines_of("ru")), 6)
    assert server.call("ocr_image", path=RECEIPT)["engine"] == "rapidocr"


@needs_tesseract("ru")
@pytest.mark.parametrize("lines", [lines_of("ko"), [*lines_of("ru"), *lines_of("de")]], ids=["Korean", "half German"])
def test_auto_does_not_give_a_page_to_an_engine_that_would_garble_it(
    server_without_tesseract, engines_dir, tmp_path, lines
):
    write_russian_command(engines_dir)
    scan_of(lines).save(tmp_path / "page.png")
    page = server_without_tesseract.call("ocr_image", path=tmp_path / "page.png")
    assert page["engine"] == "rapidocr"
    assert "language pack" in page["warnings"][0]


@needs_tesseract("ru")
def test_a_reading_is_the_same_alone_and_within_a_consensus(server, start_server, tmp_path):
    lines = [*lines_of("de"), "Две баржи пришли ночью", *lines_of("cs")]
    scan_of(lines).rotate(182, fillcolor=255).save(tmp_path / "page.png")

    def readings(server):
        pages = (
            server.call("ocr_image", path=tmp_path / "page.png", engine=engine, detail="words")
            for engine in ("rapidocr", "tesseract")
        )
        return [page | {"elapsed_s": 0} for page in pages]

    # This server answers from the readings that its consensus left in the cache.
    server.call("ocr_image", path=tmp_path / "page.png", engine="consensus")
    assert readings(server) == readings(start_server(cache_mb=NO_PAGES))
