import json
import shutil
import unicodedata
from pathlib import Path

import pytest

from fixtures.drawing import PROSE, new_pdf, scan, write_lines
from tests.formats.test_transcript import ALTO, PAGE
from tests.support import FIXTURES, needs_tesseract, numbered_pages, truth, word_box, write_profile

FRENCH = "Le garçon a reçu un très bon café.\nÇa coûte cinq € à l’hôtel."


def test_a_text_against_a_text(server):
    result = server.call(
        "evaluate_accuracy", ground_truth_text="the quick brown fox", ocr_text="the quack brown\nfox ran"
    )
    figures = [
        result[name]
        for name in (
            "cer",
            "wer",
            "char_accuracy_pct",
            "substitutions",
            "deletions",
            "insertions",
            "hits",
            "bag_of_words_error",
        )
    ]
    assert figures == [0.2632, 0.5, 73.68, 1, 0, 1, 3, 0.3333]
    assert result["errors"][0] == {"truth": "quick", "ocr": "quack", "context": "the [quick] brown fox"}
    assert result["confusions"] == [{"truth": "i", "ocr": "a", "count": 1}]


@pytest.mark.parametrize(("truth_text", "reading", "rate"), [("two words", "", 1), ("", "", 0), ("", "noise", None)])
def test_empty_sides(server, truth_text, reading, rate):
    result = server.call("evaluate_accuracy", ground_truth_text=truth_text, ocr_text=reading)
    assert (result["cer"], result["wer"]) == (rate, rate)


@pytest.mark.parametrize(
    "arguments",
    [
        {"ground_truth_text": "a"},
        {"ocr_text": "a"},
        {"ground_truth_text": "a", "ocr_text": "a", "ocr_path": FIXTURES / "letter.png"},
        {"ground_truth_text": "a", "ocr_path": FIXTURES},
    ],
)
def test_each_side_is_given_exactly_once(server, arguments):
    assert server.error("evaluate_accuracy", **arguments).code == "invalid_argument"


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (FRENCH.encode("utf-8-sig"), "utf-8"),
        (FRENCH.replace("\n", "\r\n").encode("utf-16"), "utf-16"),
        (FRENCH.encode("cp1252"), "cp1252"),
        (
            unicodedata.normalize("NFD", FRENCH)
            .replace(" ", "\t", 2)
            .replace(" ", "\xa0", 2)
            .replace(" ", "\n")
            .encode(),
            "utf-8",
        ),
    ],
)
def test_a_file_scores_the_same_however_it_was_saved(server, tmp_path, data, encoding):
    (tmp_path / "text.txt").write_bytes(data)
    as_truth = server.call("evaluate_accuracy", ground_truth_path=tmp_path / "text.txt", ocr_text=FRENCH)
    as_reading = server.call("evaluate_accuracy", ground_truth_text=FRENCH, ocr_path=tmp_path / "text.txt")
    assert (as_truth["cer"], as_truth["ground_truth_encoding"], as_reading["wer"], as_reading["ocr_encoding"]) == (
        0,
        encoding,
        0,
        encoding,
    )


def test_a_binary_transcript_is_refused(server):
    assert (
        server.error("evaluate_accuracy", ground_truth_path=FIXTURES / "letter.png", ocr_text="a").code
        == "invalid_text"
    )


@pytest.mark.parametrize(
    ("truth_text", "reading", "note"),
    [
        ("\n".join(PROSE[:6]), "\n".join(PROSE[5::-1]), "reading order"),
        ("\n".join(PROSE), PROSE[0], "lengths differ"),
        (" ".join(PROSE[:3]), " ".join(PROSE[9:12]), "little in common"),
        ("港口办公室早上开门", "港口办公室早上开问", "WER means little"),
    ],
    ids=["order", "length", "unrelated", "chinese"],
)
def test_misleading_rates_come_with_their_reason(server, truth_text, reading, note):
    result = server.call("evaluate_accuracy", ground_truth_text=truth_text, ocr_text=reading)
    assert [note in warning for warning in result["warnings"]] == [True]
    assert (result["bag_of_words_error"] == 0) == (note == "reading order")


@pytest.mark.parametrize("normalize", ["standard", "strict", "lenient"])
def test_errors_of_our_own_reading_have_page_and_box(server, normalize):
    path = FIXTURES / "scanned.pdf"
    result = server.call(
        "evaluate_accuracy",
        ocr_path=path,
        ground_truth_text=truth("scanned").replace("railway", "tramway"),
        normalize=normalize,
    )
    box = word_box(server.call("ocr_image", path=path, page=2, detail="words"), "railway")
    assert [(each["ocr"], each["page"], each["bbox"]) for each in result["errors"]] == [("railway", 2, box)]


def test_paged_truth_is_cut_to_the_pages_and_unpaged_truth_warns(server):
    job = {"ocr_path": FIXTURES / "scanned.pdf", "pages": "2"}
    assert server.call("evaluate_accuracy", **job, ground_truth_path=FIXTURES / "scanned.gt.txt")["cer"] == 0
    assert (
        "lengths differ"
        in server.call("evaluate_accuracy", **job, ground_truth_text=truth("scanned").replace("\f", ""))["warnings"][0]
    )


def test_a_selected_page_that_a_reading_lacks_counts_against_it(server):
    job = {"ground_truth_text": "one\ftwo\fthree", "ocr_text": "--- page 2 ---\ntwo"}
    deletions = [server.call("evaluate_accuracy", **job, pages=pages)["deletions"] for pages in ("2", "2-", "all")]
    assert deletions == [0, 1, 2]


def test_an_error_keeps_its_box_after_signs_that_lenient_keeps(server, tmp_path):
    page, lines = new_pdf(200, 190)[0], [*["Paid - 5.00"] * 8, "by the clerk"]
    write_lines(page, 20, 30, lines)
    scan(page).save(path := tmp_path / "a.png")
    seen = server.call("ocr_image", path=path, detail="words")
    job = {"ocr_path": path, "ground_truth_text": seen["text"].replace("by", "to"), "normalize": "lenient"}
    assert [each["bbox"] for each in server.call("evaluate_accuracy", **job)["errors"]] == [word_box(seen, "by")]


@pytest.mark.parametrize("side", ["ground_truth_text", "ocr_text"])
def test_a_page_region_that_differs_from_its_lines_is_scored_and_named(server, side):
    corrected = PAGE.replace("tim-</pc:Unicode></pc:TextEquiv></pc:TextR", "tin-</pc:Unicode></pc:TextEquiv></pc:TextR")
    result = server.call("evaluate_accuracy", **{"ground_truth_text": PAGE, "ocr_text": PAGE, side: corrected})
    assert result["substitutions"] == 1
    assert f"In {side}, the text of 1 region" in result["warnings"][0]


def test_a_book_is_scored_in_a_worker(server, tmp_path):
    book = " ".join(f"{number} {PROSE[number % 20]}" for number in range(9000))
    (tmp_path / "book.txt").write_text(book)
    result = server.call(
        "evaluate_accuracy", ground_truth_path=tmp_path / "book.txt", ocr_text=book.replace("harbour", "harb0ur")
    )
    assert (result["char_counts"]["substitutions"], result["error_count"], len(result["errors"])) == (450, 450, 50)


def test_unrelated_books_meet_a_deadline(start_server):
    server = start_server(page_seconds=1.5)
    assert (
        server.error("evaluate_accuracy", ground_truth_text="abc " * 400_000, ocr_text="vwxyz " * 300_000).code
        == "timeout"
    )


def test_a_collection_is_paired_by_name_and_pooled(server, engines_dir, tmp_path):
    write_profile(engines_dir, "fake", "fail_on", 3)
    scans = numbered_pages(tmp_path / "scans" / "box", 7).parent
    files = {
        "page1.gt.txt": "page 1",
        "page2.txt": "page two of many",
        "page3.alto.xml": ALTO,
        "page4.gt.txt": "a",
        "page4.xml": ALTO,
        "page5.png.ocr.txt": "page 5",
        "page6.txt": "\0",
        "stray.txt": "a",
    }
    (tmp_path / "truths" / "box").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "truths" / "box" / name).write_text(text)
    result = server.call("evaluate_accuracy", ocr_path=scans, ground_truth_path=tmp_path / "truths", engine="fake")

    def names(paths):
        return sorted(Path(path).name for path in paths)

    assert [(Path(file["path"]).stem, file["ok"], file["wer"]) for file in result["files"]] == [
        ("page6", False, None),
        ("page3", False, 1),
        ("page2", True, 0.75),
        ("page1", True, 0),
    ]
    assert (result["wer"], names(each["path"] for each in result["failures"])) == (0.7, ["page3.png"])
    assert names(result["ambiguous"]) == ["page4.gt.txt", "page4.png", "page4.xml"]
    assert names(set(result["unpaired"]) - set(result["ambiguous"])) == ["page5.png", "page7.png", "stray.txt"]


@pytest.mark.parametrize(
    ("reading", "transcript", "folders"),
    [
        ("a.txt", "a.gt.txt", (".", ".")),
        ("out/a.png.ocr.txt", "gt/a.txt", ("out", "gt")),
        ("a.txt", "gt/a.txt", (".", "gt")),
    ],
)
def test_another_systems_texts_pair_too(server, tmp_path, reading, transcript, folders):
    for name, text in ((reading, "one tow"), (transcript, "one two")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    result = server.call("evaluate_accuracy", ocr_path=tmp_path / folders[0], ground_truth_path=tmp_path / folders[1])
    assert (result["wer"], result["errors"][0]["ocr"], result["unpaired"]) == (0.5, "tow", [])


@needs_tesseract()
def test_all_gives_a_leaderboard_without_the_stock_profiles(server, tmp_path):
    for name in ("worn.jpg", "worn.gt.txt", "receipt.png", "receipt.gt.txt"):
        shutil.copy(FIXTURES / name, tmp_path)
    result = server.call("evaluate_accuracy", ocr_path=tmp_path, ground_truth_path=tmp_path, engine="all")
    board = result["leaderboard"]
    assert sorted(row["engine"] for row in board) == ["consensus", "rapidocr", "tesseract"]
    assert (board[-1]["engine"], result["cer"], result["lead"]["significant"]) == ("tesseract", board[0]["cer"], False)
    assert all(
        row["cer_interval"][0] <= row["cer"] < row["cer_interval"][1] and row["version"] and row["seconds_per_page"]
        for row in board
    )


def test_a_steady_lead_is_significant(server, engines_dir, tmp_path):
    write_profile(engines_dir, "good", "key", "sk-hush")
    write_profile(engines_dir, "poor", "say", "pxge")
    for path in list(numbered_pages(tmp_path / "in", 8).iterdir()):
        path.with_suffix(".txt").write_text(path.stem.replace("page", "page "))
    result = server.call(
        "evaluate_accuracy", ocr_path=tmp_path / "in", ground_truth_path=tmp_path / "in", engine="poor, good"
    )
    assert ([row["engine"] for row in result["leaderboard"]], result["lead"]["significant"]) == (["good", "poor"], True)
    assert "sk-hush" not in json.dumps(result)
    assert set(result["leaderboard"][0]["settings"]) == {"lang", "dpi", "preprocess", "ocr-eval-mcp"}
