import pytest

from fixtures.drawing import PROSE
from tests.support import numbered_pages, write_profile

MARKDOWN = "# Tides\n\n| Day | Height |\n|---|---|\n| **Monday** | 4.5 |"
PLAIN = "Tides\nDay Height\nMonday 4.5"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def board(result, figure="wer"):
    return [(row["engine"], row[figure]) for row in result["leaderboard"]]


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_markup_is_no_error_unless_strict(server, tmp_path, name):
    write(tmp_path, {name: MARKDOWN})
    job = {"ocr_path": tmp_path / name, "ground_truth_text": PLAIN}
    result, strict = (
        server.call("evaluate_accuracy", **job),
        server.call("evaluate_accuracy", **job, normalize="strict"),
    )
    assert result["cer"] == 0
    assert result["markup_removed"]
    assert strict["cer"] > 0.5
    assert "markup_removed" not in strict


@pytest.mark.parametrize(("name", "words"), [("a.md", 5), ("a.txt", 13)])
def test_a_truth_loses_its_markup_only_by_its_name(server, tmp_path, name, words):
    write(tmp_path, {name: MARKDOWN})
    result = server.call("evaluate_accuracy", ground_truth_path=tmp_path / name, ocr_text=MARKDOWN)
    assert result["reference_words"] == words
    assert result["cer"] == 0


def test_markdown_is_a_truth_only_where_there_is_no_other(server, tmp_path):
    truths = {"gt/a.txt": "salt", "gt/a.md": "other", "gt/b.md": "# tar", "gt/README.md": "notes"}
    write(tmp_path, truths | {"out/a.md": "*salt*", "out/b.txt": "tar"})
    result = server.call("evaluate_accuracy", ocr_path=tmp_path / "out", ground_truth_path=tmp_path / "gt")
    assert (result["file_count"], result["cer"], result["unpaired"]) == (2, 0, [])


@pytest.mark.parametrize(
    ("truth", "reading", "rate"),
    [
        ("Paid 1,234.50 on 12/03", "12/03 Paid: $1,234.50.", 0),
        ("7 and 7, -5.00 or .5", "7 and 1, 5.00 or 5", 0.75),
        ("Balance -₹5", "Balance ₹5", 1),
        ("no numbers", "no 5", None),
    ],
)
def test_number_error(server, truth, reading, rate):
    assert server.call("evaluate_accuracy", ground_truth_text=truth, ocr_text=reading)["number_error"] == rate


def test_the_longest_inserted_and_missing_passages(server):
    invented = "Nobody wrote this fluent sentence down"
    truth, reading = " ".join(PROSE[:8]), " ".join([PROSE[0], invented, *PROSE[1:7]])
    result = server.call("evaluate_accuracy", ground_truth_text=truth, ocr_text=reading)
    assert result["inserted"] == [{"text": invented, "words": 6}]
    assert [each["text"] for each in result["missing"]] == [PROSE[7]]


def test_a_file_that_a_system_lacks_counts_against_it(server, tmp_path):
    truths = {"a.gt.txt": "one 2", "b.gt.txt": "three 4", "README.md": "notes"}
    write(tmp_path, truths | {"shy/a.md": "# one 2", "whole/a.txt": "one 2", "whole/b.gpt.txt": "three 5"})
    result = server.call(
        "evaluate_accuracy", ground_truth_path=tmp_path, readings=[tmp_path / "shy", tmp_path / "whole"]
    )
    assert board(result) == [("whole", 0.25), ("shy", 0.5)]
    assert board(result, "number_error") == [("whole", 0.5), ("shy", 0.5)]
    assert [(each["engine"], each["error"]["code"]) for each in result["failures"]] == [("shy", "file_not_found")]
    assert result["leaderboard"][1]["markup_removed"]


def test_readings_are_ranked_with_our_engines(server, engines_dir, tmp_path):
    write_profile(engines_dir, "poor", "say", "pxge")
    scans = numbered_pages(tmp_path / "in", 6)
    for number in range(1, 7):
        write(scans, {f"page{number}.txt": f"page {number}", f"poor/page{number}.md": f"**page** {number}"})
    job = {"ocr_path": scans, "ground_truth_path": scans, "engine": "poor", "readings": [scans / "poor"]}
    result = server.call("evaluate_accuracy", **job)
    assert board(result) == [("in/poor", 0), ("poor", 1)]
    assert result["lead"]["significant"]
    assert result["unpaired"] == []


def test_systems_that_break_pages_differently_meet_the_same_truth(server, tmp_path):
    write(tmp_path, {"paged.txt": "one\ftwo", "flat.txt": "one tow"})
    job = {"ground_truth_text": "one\ftwo\fthree", "ocr_text": "won too", "pages": "1-2"}
    result = server.call("evaluate_accuracy", **job, readings=[tmp_path / "paged.txt", tmp_path / "flat.txt"])
    assert board(result) == [("paged", 0), ("flat", 0.5), ("given", 1)]
    assert result["lead"]["pages"] == 1


def test_one_unreadable_system_does_not_fail_the_rest(server, tmp_path):
    write(tmp_path, {"good.txt": "salt", "bad.txt": "\0"})
    job = {"ground_truth_text": "salt", "readings": [tmp_path / "bad.txt", tmp_path / "good.txt"]}
    assert board(server.call("evaluate_accuracy", **job)) == [("good", 0), ("bad", 1)]


def test_fifty_systems_fit_in_a_reply(server, tmp_path):
    write(tmp_path / "gt", {f"{number}.txt": PROSE[number] for number in range(8)})
    write(tmp_path, {f"system {number}/0.md": "# salt" for number in range(50)})
    readings = [tmp_path / f"system {number}" for number in range(50)]
    result = server.call("evaluate_accuracy", ground_truth_path=tmp_path / "gt", readings=readings)
    assert len(result["leaderboard"]) == 50
    assert result["failure_count"] == 350
