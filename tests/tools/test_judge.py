"""compare_engines on other systems' text."""

import pymupdf
import pytest
from PIL import Image, ImageDraw

from fixtures.drawing import PROSE, new_pdf, scan, scanned_pdf, wrap, write_lines
from tests.support import FIXTURES, needs_tesseract, run_cli

pytestmark = needs_tesseract()

INVENTED = "All amounts are payable within thirty days of the date shown above."
AMOUNT = "The fee for the season is 1,284.50 in all."


def page_text(number):
    return "\n".join([*PROSE[4 * number : 4 * number + 4], AMOUNT if number == 0 else ""]).strip()


def drawn(text):
    document = new_pdf(400, 260)
    write_lines(document[0], 30, 40, [line for row in text.splitlines() for line in wrap(row, 340)])
    return scan(document[0])


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("judge") / "x.png"
    drawn(page_text(0)).save(path)
    return path


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    path = tmp_path_factory.mktemp("judge") / "book.pdf"
    scanned_pdf([drawn(page_text(number)) for number in range(4)]).save(path)
    return path


def row(result, name):
    return next(each for each in result["engines"] if each["engine"] == name)


def system(folder, name, **files):
    (folder / name).mkdir()
    for stem, text in files.items():
        (folder / name / f"{stem}.txt").write_text(text, "utf-8")
    return str(folder / name)


def words_in(server, path, box):
    lines = server.call("ocr_image", path=path, detail="words")["lines"]
    words = [word for line in lines for word in line["words"]]
    inside = (
        word
        for word in words
        if all(box[at] <= (word["bbox"][at] + word["bbox"][at + 2]) / 2 <= box[at + 2] for at in (0, 1))
    )
    return " ".join(word["text"] for word in inside)


def test_a_true_text_has_no_findings_and_is_not_sent_back(server, page):
    result = server.call("compare_engines", path=page, text=page_text(0))
    caller = row(result, "caller")
    assert result["findings"] == []
    assert caller["text"] == ""
    assert caller["pages_unchecked"] == 0
    assert caller["estimated_wer_range"][0] <= caller["estimated_wer"] < 0.01
    assert result["decisive"] is False


@pytest.mark.parametrize(
    ("old", "new", "finding", "place"),
    [
        ("Two barges had", f"Two barges {INVENTED} had", ("invented", INVENTED, ""), "barges"),
        (PROSE[2], "", ("omitted", "", PROSE[2]), "little ice"),
        ("1,284.50", "1,234.50", ("changed_number", "1,234.50", "1,284.50"), "1,284.50"),
        ("1,284.50", "128,450", ("changed_number", "128,450", "1,284.50"), "1,284.50"),
        (AMOUNT, f"{AMOUNT}\n{PROSE[1]}", ("repeated", PROSE[1], ""), "all."),
    ],
)
def test_each_fault_is_found_at_its_place(server, page, old, new, finding, place):
    result = server.call("compare_engines", path=page, text=page_text(0).replace(old, new))
    assert [(each["kind"], each["text"], each["printed"]) for each in result["findings"]] == [finding]
    assert result["dispute_count"] >= 1
    assert place in words_in(server, page, result["findings"][0]["bbox"])
    assert result["consensus_text"].split() == page_text(0).split()


def test_a_loop_is_one_finding_and_stays_out_of_the_fused_text(server, page):
    result = server.call("compare_engines", path=page, text=page_text(0) + " and the tide came in" * 5000)
    assert result["findings"][0]["kind"] == "repeated"
    assert result["finding_count"] == 1
    assert row(result, "caller")["estimated_wer"] > 0.95
    assert result["consensus_text"].split() == page_text(0).split()


def test_markup_and_order_are_no_errors(server, page):
    rows = page_text(0).splitlines()
    text = "```markdown\n# {}\n\n| {} |\n|---|\n\n**{}**\n\n<p>{}</p>\n\n- {}\n```".format(*reversed(rows))
    result = server.call("compare_engines", path=page, text=text)
    assert result["findings"] == []
    assert row(result, "caller")["estimated_wer"] < 0.01
    assert "Markup was removed" in result["warnings"][0]


def test_a_text_that_beats_our_engines_wins_and_the_fused_text_follows_it(server, tmp_path):
    picture = drawn(page_text(1))
    picture.resize((picture.width * 24 // 100, picture.height * 24 // 100)).save(tmp_path / "x.jpg", quality=25)
    result = server.call(
        "compare_engines", path=tmp_path / "x.jpg", readings=[system(tmp_path, "model", x=page_text(1))]
    )
    right = set(page_text(1).split())
    wrong = {
        name: sum(word not in right for word in text.split())
        for name, text in (("ours", row(result, "rapidocr")["text"]), ("fused", result["consensus_text"]))
    }
    assert wrong["ours"] >= 5
    assert wrong["fused"] <= wrong["ours"] // 3
    assert result["consensus_engine"] == result["recommended_engine"] == "model"
    assert result["decisive"] is True
    assert result["findings"] == []


def test_text_on_a_page_that_we_cannot_read_is_not_accused(server, tmp_path):
    picture = Image.new("L", (900, 500), 255)
    pen = ImageDraw.Draw(picture)
    for y in range(60, 440, 60):
        for left in range(40, 800, 110):
            pen.line([(left + 3 * step, y + (step * step * 7 + left + y) % 23) for step in range(28)], 0, 2)
    picture.save(tmp_path / "scrawl.png")
    result = server.call("compare_engines", path=tmp_path / "scrawl.png", text=page_text(1))
    assert result["findings"] == []
    assert row(result, "caller")["pages_unchecked"] == 1
    assert "could not be checked" in result["warnings"][0]


def test_text_for_a_blank_page_is_invented(server, tmp_path):
    Image.new("L", (900, 500), 255).save(tmp_path / "blank.png")
    result = server.call("compare_engines", path=tmp_path / "blank.png", text=INVENTED)
    assert [each["kind"] for each in result["findings"]] == ["invented"]
    assert result["consensus_engine"] != "caller"
    assert result["consensus_text"] == ""


@pytest.mark.parametrize("page_break", [" ", "\n\n", "\f"])
@pytest.mark.parametrize("pages", ["all", "2", "2,4"])
def test_a_documents_text_is_judged_only_on_the_sampled_pages(server, book, tmp_path, page_break, pages):
    texts = [page_text(number) for number in range(4)]
    texts[1] += " " + INVENTED
    (tmp_path / "model.txt").write_text(page_break.join(texts), "utf-8")
    result = server.call("compare_engines", path=book, pages=pages, readings=[str(tmp_path / "model.txt")])
    assert [(each["page"], each["kind"], each["text"]) for each in result["findings"]] == [(2, "invented", INVENTED)]


def test_a_page_that_a_documents_text_leaves_out_is_omitted(server, book, tmp_path):
    (tmp_path / "model.md").write_text("\n\n".join(page_text(number) for number in (0, 1, 3)), "utf-8")
    result = server.call("compare_engines", path=book, readings=[str(tmp_path / "model.md")])
    assert [(each["page"], each["kind"]) for each in result["findings"]] == [(3, "omitted")]


@pytest.mark.parametrize("blank", [0, 1, 2])
def test_what_a_documents_text_gives_for_a_blank_page_is_invented(server, tmp_path, blank):
    texts = [page_text(0), page_text(1)]
    scanned_pdf([drawn(text) for text in (*texts[:blank], " ", *texts[blank:])]).save(tmp_path / "x.pdf")
    readings = [
        system(tmp_path, "true", x="\n".join(texts)),
        system(tmp_path, "false", x="\n".join([*texts[:blank], INVENTED, *texts[blank:]])),
    ]
    result = server.call("compare_engines", path=tmp_path / "x.pdf", readings=readings)
    findings = [(each["engine"], each["kind"], each["text"], each["page"]) for each in result["findings"]]
    assert findings == [("false", "invented", INVENTED, blank + 1)]
    assert "too poorly" not in result["recommendation"]


def test_an_amount_without_its_minus_is_a_changed_number(server, tmp_path):
    text = f"{PROSE[0]}\nThe balance is -318.40 today."
    drawn(text).save(tmp_path / "x.png")
    result = server.call("compare_engines", path=tmp_path / "x.png", text=text.replace("-318", "318"))
    findings = [(each["kind"], each["text"], each["printed"]) for each in result["findings"]]
    assert findings == [("changed_number", "318.40", "-318.40")]


def test_amounts_in_each_others_rows_are_changed_numbers(server):
    def findings(text):
        result = server.call("compare_engines", path=FIXTURES / "receipt.png", text=text)
        return sorted((each["kind"], each["text"], each["printed"]) for each in result["findings"])

    truth = (FIXTURES / "receipt.gt.txt").read_text("utf-8")
    swapped = truth.replace("oil 7.25", "oil 4.90").replace("hooks 4.90", "hooks 7.25")
    assert findings(swapped) == [("changed_number", "4.90", "7.25"), ("changed_number", "7.25", "4.90")]
    assert findings("\n".join(reversed(truth.splitlines()))) == []


def test_json_is_not_judged_as_if_it_were_the_text(server, page, tmp_path):
    (tmp_path / "a.json").write_text('{"text": "Two barges"}')
    (tmp_path / "b.txt").write_text(page_text(0))
    result = server.call("compare_engines", path=page, readings=[str(tmp_path / "a.json"), str(tmp_path / "b.txt")])
    assert row(result, "a")["error"]["code"] == "invalid_text"


def test_text_is_for_one_page_only(server, book):
    assert "single page" in str(server.error("compare_engines", path=book, text=page_text(0)))
    assert server.call("compare_engines", path=book, pages="3", text=page_text(2))["findings"] == []


def test_folders_are_ranked_on_the_scans_that_all_have_read(server, tmp_path):
    (tmp_path / "scans").mkdir()
    for number in range(4):
        drawn(page_text(number)).save(tmp_path / "scans" / f"p{number}.png")
    faithful = system(tmp_path, "faithful", **{f"p{number}": page_text(number) for number in range(4)})
    fluent = system(tmp_path, "fluent", **{f"p{number}": f"{page_text(number)}\n{INVENTED}" for number in range(3)})
    result = server.call("compare_engines", path=tmp_path / "scans", readings=[fluent, faithful])
    assert result["sampled"] == 3
    assert "fluent (" in result["recommendation"]
    assert "fluent lacks 1" in result["warnings"][0]
    assert [row(result, name)["finding_count"] for name in ("faithful", "fluent")] == [0, 3]
    assert row(result, "faithful")["estimated_wer_range"][1] < row(result, "fluent")["estimated_wer_range"][0]


def test_findings_lead_the_command_and_the_report(page, tmp_path):
    hostile = "<blink onclick=x> is what the wrong reading has here instead"
    (tmp_path / "a,b.txt").write_text(f"{page_text(0)} {hostile}", "utf-8")
    done = run_cli("compare", page, "--reading", tmp_path / "a,b.txt", "--report", tmp_path / "out.html")
    assert done.stdout.index("invented") < done.stdout.index("estimated WER")
    report = (tmp_path / "out.html").read_text("utf-8")
    assert report.index("invented") < report.index("Estimated word error")
    assert "<blink" not in report
    assert "&lt;blink" in report


def test_words_that_were_ocred_on_a_page_with_text_become_searchable(server, tmp_path):
    document = new_pdf(400, 400)
    write_lines(document[0], 30, 40, wrap(" ".join(PROSE[:3]), 340))
    drawn(AMOUNT).save(tmp_path / "part.png")
    document[0].insert_image((0, 140, 400, 400), filename=tmp_path / "part.png")
    document.save(tmp_path / "mixed.pdf")
    server.call("export_ocr", paths=[str(tmp_path / "mixed.pdf")], output_dir=tmp_path / "out", formats=["pdf"])
    text = pymupdf.open(tmp_path / "out" / "mixed.pdf.ocr.pdf")[0].get_text()
    assert text.count("1,284.50") == 1
    assert text.count("harbour") == 1
