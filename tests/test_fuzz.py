"""Seeded mutations of valid input. Each parser gives an answer or a coded error, never another exception."""

import contextlib
import random

import pytest

from ocr_eval_mcp.documents.pages import page_numbers
from ocr_eval_mcp.engines.registry import Registry
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.formats.transcript import parse_transcript
from ocr_eval_mcp.settings import Settings
from ocr_eval_mcp.tools.routines.definitions import read_routine
from tests.formats.test_transcript import ALTO, HOCR, PAGE
from tests.support import numbered_pages, picture, write_profile

SPICE = [*"-,.0159 \n\"'<>/=[]{}()*&;\\\0é²٣", "9" * 30, "true", "\ufeff", "[[", "&#0;", "<!ENTITY"]


def mutations(text, count=1500):
    chance = random.Random(text)
    for _ in range(count):
        changed = text
        for _ in range(chance.randint(1, 3)):
            at = chance.randint(0, len(changed))
            piece = chance.choice([chance.choice(SPICE), changed[chance.randint(0, len(changed)) :][:12], ""])
            changed = changed[:at] + piece + changed[at + chance.choice((0, 0, 1, 5)) :]
        yield changed


def accepted(parse, texts):
    """What parsed. Both outcomes must occur, or the mutations test nothing."""
    texts, results = list(texts), []
    for text in texts:
        with contextlib.suppress(OcrError):
            results.append(parse(text))
    assert 0 < len(results) < len(texts)
    return results


def test_page_ranges():
    assert page_numbers("9-, 1-3,5,2", 10) == [1, 2, 3, 5, 9, 10]
    for numbers in accepted(lambda text: page_numbers(text, 12), mutations("1-3,5,9-")):
        assert numbers == sorted(set(numbers) & set(range(1, 13))) != []


@pytest.mark.parametrize("markup", [ALTO, PAGE, HOCR], ids=["alto", "page", "hocr"])
def test_transcripts(markup):
    assert all(
        isinstance(each.text, str) for each in accepted(lambda text: parse_transcript(text, ""), mutations(markup))
    )


def test_profiles(engines_dir):
    def load(text):
        (engines_dir / "mine.toml").write_text(text, "utf-8")
        spec = Registry(settings).get("mine")
        assert spec.probe.available or spec.probe.hint
        spec.require_ready()
        return spec

    settings = Settings(engines_dir=engines_dir)
    profile = (
        'adapter = "rapidocr-library"\neveryday = false\nlanguages = ["en"]\n[params]\n"Global.text_score" = 0.5\n'
    )
    assert {spec.family for spec in accepted(load, mutations(profile, 800))} == {"rapidocr"}


def test_routines(tmp_path):
    def load(text):
        (tmp_path / "mine.toml").write_text(text, "utf-8")
        return read_routine(tmp_path / "mine.toml")

    routine = "[[steps]]\nanchor = 'Total'\nregex = '(\\d{1,3})+'\ntake_words = 1\noperation = 'erase'\n"
    assert all(each.steps for each in accepted(load, mutations(routine)))


def test_cursors(server, engines_dir, tmp_path):
    write_profile(engines_dir, "wordy", "say", "word " * 4000)
    job = {"paths": [numbered_pages(tmp_path / "in", 2)], "engine": "wordy"}
    cursor = server.call("batch_ocr", **job)["next_cursor"]
    # A cursor is random, so its mutations need not hold one that is well formed.
    well_formed = cursor[:-1] + ("1" if cursor.endswith("0") else "0")
    texts = {*mutations(cursor, 300), well_formed} - {cursor, ""}
    codes = {server.error("batch_ocr", **job, cursor=text).code for text in texts}
    assert codes == {"invalid_argument", "expired"}


@pytest.mark.parametrize("name", ["page.jpg", "page.png", "page.pdf"])
def test_damaged_files(server, tmp_path, name):
    picture("receipt").crop((0, 0, 720, 240)).save(tmp_path / name, resolution=200)
    chance, whole = random.Random(name), (tmp_path / name).read_bytes()
    for number in range(12):
        at = chance.choice((chance.randrange(400), chance.randrange(len(whole))))
        (tmp_path / f"{number}{name}").write_bytes(whole[:at] + chance.randbytes(40) + whole[at + 40 :])
    results = server.call("batch_ocr", paths=[tmp_path], dpi=100)["results"]
    codes = {each["error"]["code"] for each in results if not each["ok"]}
    assert set() < codes <= {"invalid_image", "invalid_pdf", "too_large"}
