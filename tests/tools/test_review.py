import json
import shutil

import pymupdf
import pytest
from lxml import html
from PIL import Image

from fixtures import drawing, make
from tests.support import (
    FIXTURES,
    CheckedClient,
    cache_with_networks,
    needs_tesseract,
    picture,
    pictures_of,
    run_cli,
    truth,
)

TOTAL, OTHER_TOTAL = "TOTAL: 36.78", "TOTAL: 99.12"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("corrections")


@pytest.fixture(scope="module")
def running(tmp_path_factory, store):
    cache = cache_with_networks(tmp_path_factory.mktemp("cache"))
    settings = {"cache_dir": cache, "corrections_dir": store, "workers": 2}
    with CheckedClient(allowed_dirs=tmp_path_factory.getbasetemp(), toolsets="all", **settings) as client:
        yield client


@pytest.fixture
def server(running, store):
    """With no corrections stored."""
    for file in store.glob("*.json"):
        file.unlink()
    return running


@pytest.fixture
def receipt(tmp_path):
    return shutil.copy(FIXTURES / "receipt.png", tmp_path / "receipt.png")


def correct(server, path, read=TOTAL, text=OTHER_TOTAL, **reading):
    items = server.call("get_review", paths=[path], select="sample", **reading)["items"]
    (name,) = (item["id"] for item in items if item["text"] == read)
    assert server.call("submit_review", ids=[name], texts=[text])["corrected"] == 1
    return name


def test_the_riskiest_words_of_a_folder_come_first_and_only_once(server, receipt, tmp_path):
    pages = [drawing.new_pdf(260, 60)[0] for _ in range(2)]
    for page, amount in zip(pages, ("18.50", "13.50"), strict=True):
        drawing.write_rows(page, (20, 240), 32, [("Rope, 10 m", amount)])
    # Halfway between an 8 and a 3.
    Image.blend(*map(drawing.scan, pages), 0.65).save(tmp_path / "worn.png")
    raw = server.raw("get_review", paths=[tmp_path], select="numbers", limit=1)
    (item,) = server.answer("get_review", raw)["items"]
    (sheet,) = pictures_of(raw)
    assert item["path"] == str(tmp_path / "worn.png")
    assert item["line"].startswith("Rope")
    assert sheet.height > 40
    server.call("submit_review", ids=[item["id"]], texts=["18.50"])
    assert item["text"] in ("18.50", "13.50")
    assert not [each for each in server.call("get_review", paths=[tmp_path])["items"] if ".50" in each["text"]]
    assert "Rope, 10 m 18.50" in server.call("ocr_image", path=tmp_path / "worn.png")["text"]


def test_the_crops_of_a_turned_page_are_upright_and_numbered(server, tmp_path):
    picture("receipt").rotate(90, expand=True).save(tmp_path / "turned.png")
    raw = server.raw("get_review", paths=[tmp_path / "turned.png"], select="sample", limit=3)
    pictures_of(raw)[0].save(tmp_path / "sheet.png")
    sheet = server.call("ocr_image", path=tmp_path / "sheet.png")
    assert sheet["rotation"] == 0
    for item, line in zip(server.answer("get_review", raw)["items"], sheet["lines"], strict=True):
        assert item["text"].split()[-1] in line["text"]


def test_readings_searches_and_routines_apply_a_correction_and_say_so(server, receipt):
    correct(server, receipt)
    page = server.call("ocr_image", path=receipt)
    found = server.call("find_text", path=receipt, text="99.12")
    routine = server.call("run_routine", name="receipt", paths=[receipt])
    assert page["text"] == truth("receipt").replace(TOTAL, OTHER_TOTAL)
    assert "99.12" in server.call("batch_ocr", paths=[receipt], format="markdown")["results"][0]["text"]
    assert found["count"] == 1
    assert routine["file_rows"][0]["values"]["total"] == "99.12"
    assert [each["corrections_applied"] for each in (page, found, routine)] == [1, 1, 1]


@needs_tesseract()
def test_scores_and_estimates_leave_corrections_out(server, receipt):
    before = server.call("compare_engines", path=receipt)["engines"]
    correct(server, receipt)
    after = server.call("compare_engines", path=receipt)["engines"]
    assert [each["estimated_wer"] for each in after] == [each["estimated_wer"] for each in before]
    assert server.call("evaluate_accuracy", ocr_path=receipt, ground_truth_text=truth("receipt"))["cer"] == 0


@needs_tesseract()
def test_a_correction_outlasts_the_server_the_name_the_cache_the_engine_and_the_dpi(server, store, tmp_path):
    drawing.scanned_pdf([picture("receipt")]).save(tmp_path / "a.pdf")
    correct(server, tmp_path / "a.pdf")
    moved = (tmp_path / "a.pdf").rename(tmp_path / "b.pdf")
    done = run_cli("ocr", moved, "--engine=tesseract", "--dpi=200", corrections_dir=store)
    assert OTHER_TOTAL in done.stdout
    assert "1 stored correction(s) applied" in done.stderr


def test_an_export_is_renewed_by_a_correction_and_by_its_undoing(server, receipt, tmp_path):
    job = {"paths": [receipt], "output_dir": tmp_path / "out", "formats": ["txt", "md", "pdf"]}
    server.call("export_ocr", **job)
    name = correct(server, receipt)
    renewed = server.call("export_ocr", **job)
    assert (renewed["written"], renewed["corrections_applied"]) == (3, 1)
    assert "99.12" in (tmp_path / "out" / "receipt.png.ocr.md").read_text()
    assert "99.12" in pymupdf.open(tmp_path / "out" / "receipt.png.ocr.pdf")[0].get_text()
    assert server.call("export_ocr", **job)["written"] == 0
    (listed,) = server.call("get_review", paths=[receipt], select="reviewed")["items"]
    assert (listed["id"], listed["read"], listed["text"]) == (name, TOTAL, OTHER_TOTAL)
    assert server.call("submit_review", undo=[name])["undone"] == 1
    server.call("export_ocr", **job)
    assert TOTAL in (tmp_path / "out" / "receipt.png.ocr.txt").read_text()


def test_samples_add_up_to_the_engines_own_error_rate(server, receipt):
    results = []
    for limit in (4, 5):
        items = server.call("get_review", paths=[receipt], select="sample", limit=limit)["items"]
        texts = [item["text"].replace(TOTAL, OTHER_TOTAL) for item in items]
        results.append(server.call("submit_review", ids=[item["id"] for item in items], texts=texts))
    part, whole = results
    assert (part["lines_measured"], part["lines_total"]) == (4, 9)
    assert part["cer_interval"][0] <= part["cer"] < part["cer_interval"][1]
    assert 0 < part["more_lines_to_halve"] <= 5
    assert whole["cer"] == round(4 / len(truth("receipt").replace("\n", "")), 4)
    assert whole["wer_interval"] == [round(1 / len(truth("receipt").split()), 4)] * 2
    again = server.call("get_review", paths=[receipt], select="sample")
    assert (again["items"], again["cer"]) == ([], whole["cer"])


def test_nothing_of_a_protected_pdf_is_stored_unless_asked(server, store, tmp_path):
    path = tmp_path / "locked.pdf"
    make.receipt()[0].parent.save(path, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame")
    review = server.call("get_review", paths=[path], select="sample", password="sesame", limit=1)
    answer = {"ids": [review["items"][0]["id"]], "texts": ["secret"]}
    refused = server.call("submit_review", **answer)
    assert "store_protected" in refused["failures"][0]["error"]["hint"]
    assert refused["lines_measured"] == 1
    assert list(store.glob("*.json")) == []
    assert server.call("submit_review", **answer, store_protected=True)["corrected"] == 1


def test_an_erase_says_that_a_correction_still_holds_the_words(server, receipt, tmp_path):
    name = correct(server, receipt, "Account: Winterbourne", "Account: Summerfield")
    (match,) = server.call("find_text", path=receipt, text="Summerfield")["matches"]
    token = server.call("preview_edit", path=receipt, match_ids=[match["id"]], operation="erase")["preview_token"]
    (warning,) = server.call("commit_edit", preview_token=token, output_path=tmp_path / "out.png")["warnings"]
    assert name in warning
    assert server.call("ocr_image", path=tmp_path / "out.png")["text"].endswith("Account:")


def test_bad_answers_are_refused_and_the_others_kept(server, receipt):
    first, second, *_ = (item["id"] for item in server.call("get_review", paths=[receipt], select="sample")["items"])
    assert server.error("submit_review", ids=[first, second], texts=["a"]).code == "invalid_argument"
    assert server.error("submit_review", ids=[first], texts=[12.50]).code == "invalid_argument"
    assert server.error("submit_review", ids=["../x"], texts=["a"]).code == "expired"
    result = server.call("submit_review", ids=[first, "unknown"], texts=["a", "b"])
    assert (result["corrected"], result["failure_count"]) == (1, 1)
    Image.new("L", (50, 50), 255).save(receipt)
    assert "has changed" in server.call("submit_review", ids=[second], texts=["a"])["failures"][0]["error"]["message"]


def test_a_review_that_outlasts_a_call_goes_on_with_a_cursor(start_server, tmp_path):
    for number in range(3):
        make.letter(4 * number)[0].parent.save(tmp_path / f"{number}.pdf")
    server = start_server(toolsets="review", call_seconds=0.3)
    *partial, last = server.replies("get_review", glob=tmp_path / "*.pdf", select="sample", limit=6)
    assert partial
    assert not any(reply["items"] for reply in partial)
    assert [item["number"] for item in last["items"]] == [1, 2, 3, 4, 5, 6]


def test_the_page_for_people_keeps_text_as_text_and_its_answers_apply(tmp_path):
    document, markup = drawing.new_pdf(300, 100), '</script><b id="x">'
    drawing.write(document[0], 20, 40, markup)
    document.save(tmp_path / "a.pdf")
    store = {"corrections_dir": tmp_path / "store"}
    run_cli("review", tmp_path / "a.pdf", "--select=sample", "--report", tmp_path / "out.html", **store)
    page = html.parse(tmp_path / "out.html").getroot()
    assert page.xpath("//input/@value") == [markup]
    assert not page.xpath("//b | //*[@src and not(starts-with(@src, 'data:'))] | //*[@href]")
    facts = json.loads(page.get_element_by_id("facts").text)
    saved = {"format": 1, "sample": facts["sample"], "answers": [facts["questions"][0] | {"answer": "Plain"}]}
    (tmp_path / "answers.json").write_text(json.dumps(saved))
    applied = run_cli("review", "--apply", tmp_path / "answers.json", **store)
    assert "1 corrected" in applied.stdout
    assert "CER" in applied.stdout
    assert "Plain" in run_cli("review", "--list", **store).stdout


def test_replies_with_many_pages_leave_out_the_bookkeeping_only_at_detail_text(server, receipt):
    brief, full = (server.call("batch_ocr", paths=[receipt], detail=each)["results"][0] for each in ("text", "lines"))
    assert set(brief) == {"path", "page", "ok", "text", "source", "warnings", "doubtful"}
    assert {"engines_used", "line_count", "error"} <= set(full)


def test_more_lines_than_a_reply_holds_legibly_are_left_for_the_next(server, tmp_path):
    document = drawing.new_pdf(595, 1300)
    drawing.write_lines(document[0], 30, 30, drawing.PROSE * 5, 9)
    document.save(tmp_path / "a.pdf")
    review = server.call("get_review", paths=[tmp_path / "a.pdf"], select="sample", limit=100)
    assert 20 <= len(review["items"]) < 100
    assert review["remaining"] == 100 - len(review["items"])
