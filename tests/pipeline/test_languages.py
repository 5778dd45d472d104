import shutil
from pathlib import Path

import pytest

from fixtures import drawing
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.text.languages import parse_languages
from tests.pipeline.scripts import lines_of, scan_of
from tests.support import assert_reads, needs_tesseract, output_of

PACKS = {"ru": "rus", "el": "ell", "ar": "ara", "ko": "kor", "vi": "vie"}


@pytest.mark.parametrize("language", ["de", "cs", "ro", "zh"])
def test_accents_and_chinese_need_no_lang(read, language):
    page = read(scan_of(lines_of(language)))
    assert (page["text"].splitlines(), page["lang"], page["warnings"]) == (lines_of(language), language, [])


@needs_tesseract("de")
def test_tesseract_gets_the_detected_language(read):
    assert read(scan_of(lines_of("de")), engine="tesseract")["text"].splitlines() == lines_of("de")


@pytest.mark.parametrize(
    "language", [pytest.param(code, marks=needs_tesseract(code)) for code in PACKS if code != "vi"]
)
@pytest.mark.parametrize("angle", [0, 180])
def test_another_script_goes_to_the_engine_that_has_it(read, language, angle):
    page = read(scan_of(lines_of(language)).rotate(angle))
    assert (page["engine"], page["rotation"], page["lang"]) == ("tesseract", angle, language)
    assert_reads(page["text"], " ".join(lines_of(language)), 6)


@needs_tesseract("ru")
@pytest.mark.parametrize("engine", ["auto", "tesseract", "consensus"])
def test_one_foreign_line_among_many_is_not_lost(read, engine):
    lines = [line[:50].rpartition(" ")[0] for line in drawing.PROSE[:14]]
    lines.insert(4, "Две баржи пришли ночью")
    assert_reads(read(scan_of(lines), engine=engine)["text"], " ".join(lines), 4)


@needs_tesseract("ru")
def test_a_named_engine_is_not_swapped_but_warns(read, server, tmp_path):
    page = read(scan_of(lines_of("ru")), engine="rapidocr")
    assert page["engine"] == "rapidocr"
    assert "engine=tesseract" in page["warnings"][0]
    assert (
        server.error("ocr_image", path=tmp_path / "page.png", engine="rapidocr", lang="ru").code
        == "language_not_available"
    )


def test_without_tesseract_another_script_warns_and_names_its_pack(server_without_tesseract, tmp_path):
    server = server_without_tesseract
    for language, pack in PACKS.items():
        scan_of(lines_of(language)).save(tmp_path / "page.png")
        assert pack in " ".join(server.call("ocr_image", path=tmp_path / "page.png")["warnings"])


@needs_tesseract("ru")
def test_a_missing_pack_is_named_and_picked_up_once_installed(start_server, tmp_path):
    installed, own = Path(output_of("tesseract", "--list-langs").split('"')[1]), tmp_path / "tessdata"
    own.mkdir()
    for pack in ("eng", "osd"):
        shutil.copy(installed / f"{pack}.traineddata", own)
    server, path = start_server(TESSDATA_PREFIX=own), tmp_path / "page.png"
    scan_of(lines_of("ru")).save(path)
    assert "'rus'" in server.call("ocr_image", path=path)["warnings"][0]
    error = server.error("ocr_image", path=path, lang="ru")
    assert (error.code, "rus" in error.hint) == ("language_not_available", True)
    shutil.copy(installed / "rus.traineddata", own)
    assert_reads(server.call("ocr_image", path=path)["text"], " ".join(lines_of("ru")))


@pytest.mark.parametrize(
    ("given", "codes"),
    [
        ("DE", ("de",)),
        ("deu", ("de",)),
        ("de-DE", ("de",)),
        ("en+fra", ("en", "fr")),
        ("zh_TW", ("zh-tw",)),
        ("chi_sim", ("zh",)),
        ("auto", ()),
    ],
)
def test_language_codes(given, codes):
    assert parse_languages(given) == codes


def test_a_language_name_gets_its_code_as_a_hint():
    with pytest.raises(OcrError) as caught:
        parse_languages("German")
    assert "'de'" in caught.value.problem.hint
