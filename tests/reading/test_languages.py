import shutil
from pathlib import Path

import pytest

from fixtures import drawing
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.text.languages import parse_languages
from tests.support import assert_reads, needs_tesseract, output_of

TEXTS = {
    "de": "Die größte Fähre überquert täglich den Fluss.|Öl und Äpfel müssen für die Prüfung gewogen werden.",
    "cs": "Příští týden přijede loď s dřevem a solí.|Děti čekají na nábřeží a počítají žluté čluny.",
    "ro": "Vaporul sosește în port cu făină și sare.|Copiii așteaptă pe țărm până când se înserează.",
    "zh": "港口办公室早上七点开门|两艘船在夜里运来了木材和盐",
    "ru": (
        "Портовая контора открылась в семь часов утра.|Две баржи пришли ночью с лесом и солью.|Никто не "
        "помнил такой холодной зимы."
    ),
    "el": "Το γραφείο του λιμανιού άνοιξε στις επτά το πρωί.|Δύο πλοία ήρθαν τη νύχτα με ξυλεία και αλάτι.",
    "ar": "فتح مكتب الميناء في الساعة السابعة صباحا|وصلت سفينتان في الليل محملتين بالخشب والملح",
    "ko": "항구 사무소는 아침 일곱 시에 문을 열었다|밤사이 두 척의 배가 목재와 소금을 싣고 왔다",
    "vi": "Văn phòng cảng mở cửa lúc bảy giờ sáng.|Hai chiếc sà lan đã đến trong đêm với gỗ và muối.",
}
PACKS = {"ru": "rus", "el": "ell", "ar": "ara", "ko": "kor", "vi": "vie"}


def lines_of(language):
    return TEXTS[language].split("|")


def scan_of(lines):
    page = drawing.new_pdf(440, 40 + 24 * len(lines))[0]
    page.insert_htmlbox((20, 20, 430, 900), "<br>".join(lines), css="* {font: 13px/1.8 sans-serif}")
    return drawing.scan(page, 220)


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


def test_without_tesseract_another_script_warns_and_names_its_pack(start_server, tmp_path):
    server = start_server(tesseract=tmp_path / "absent")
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
