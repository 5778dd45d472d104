"""What becomes of a vision model's answer."""

import pymupdf
import pytest

from benchmarks.model_server import completion
from fixtures import drawing
from ocr_eval_mcp.engines.openai.answer import without_asides
from ocr_eval_mcp.pipeline.vision.markup import markdown_of_answer
from tests.support import FIXTURES, assert_near, picture, truth, word_box

RECEIPT, LETTER = FIXTURES / "receipt.png", FIXTURES / "letter.png"
INVENTED = "Payment is due within thirty days of delivery."


def read(client, model, answer, path=RECEIPT, **arguments):
    model.reply = answer
    return client.call("ocr_image", path=path, engine="model", detail="words", **arguments)


def drawn(path, lines):
    document = drawing.new_pdf(330, 40 + 24 * len(lines))
    page = document[0]
    for row, line in enumerate(lines):
        writer = pymupdf.TextWriter(page.rect)
        writer.append((20, 34 + 24 * row), line, font=pymupdf.Font("tiro"), fontsize=13)
        writer.write_text(page)
    page.get_pixmap(dpi=216).save(path)
    return {word[4]: [3 * edge for edge in word[:4]] for word in page.get_text("words")}


def test_a_true_answer_has_no_warning_and_the_boxes_of_the_print(client, model, tmp_path):
    picture("receipt").rotate(93, expand=True, fillcolor=255).save(tmp_path / "a.png")
    marked_up = "# " + truth("receipt").replace("TOTAL:", "**TOTAL:**")
    page = read(client, model, f"<think>A receipt.</think>\n```markdown\n{marked_up}\n```", tmp_path / "a.png")
    local = client.call("ocr_image", path=tmp_path / "a.png", detail="words")
    assert page["text"].split() == truth("receipt").split()
    assert page["warnings"] == []
    assert page["doubtful"] == []
    assert word_box(page, "36.78") == word_box(local, "36.78")


@pytest.mark.parametrize(
    "answer",
    [
        "A heading, so:</think>Lamp oil\n7.25",
        "<doctag><text><loc_3><loc_9>Lamp oil</text><text><loc_4><loc_8>7.25</text></doctag>",
        "<|ref|>text<|/ref|><|det|>[[1, 2, 3, 4]]<|/det|>\nLamp oil\n7.25",
        "<|begin_of_box|>Lamp oil<|LOC_12|><|LOC_40|>7.25<|end_of_box|>",
    ],
)
def test_thinking_and_location_marks_are_removed(answer):
    assert without_asides(answer) == "Lamp oil\n7.25"


@pytest.mark.parametrize(
    ("answer", "markdown"),
    [
        ("```md\n# Oil\n\n| a | b |\n|-|-|\n| 1 < 2 | **3** |\n```", "# Oil\n\n| a | b |\n|-|-|\n| 1 < 2 | **3** |"),
        (
            '<table><tr><td colspan=2 onclick="x()">a</td></tr></table>',
            '<table><tr><td colspan="2">a</td></tr></table>',
        ),
        ('Oil ![x](https://a.example/?q=1)<img src="https://a.example/b">', "Oil"),
        ("[pay](javascript:x) <illegible>", "[pay]\\(javascript:x) &lt;illegible>"),
        ("<<b></b>script>x", "&lt;script>x"),
    ],
)
def test_the_markdown_is_kept_less_what_a_viewer_would_fetch_or_run(answer, markdown):
    assert markdown_of_answer(answer) == markdown


def test_a_changed_number_is_a_warning_and_a_doubtful_word(client, model):
    page = read(client, model, truth("receipt").replace("18.50", "13.50"))
    assert page["warnings"] == ['The model changed a number: "13.50" for "18.50".']
    (doubt,) = page["doubtful"]
    assert (doubt["text"], doubt["alternatives"], doubt["bbox"]) == ("13.50", ["18.50"], word_box(page, "13.50"))


def test_invented_text_is_a_warning_and_doubtful_and_has_no_box(client, model):
    page = read(client, model, f"{truth('letter')}\n\n{INVENTED}", LETTER)
    assert page["warnings"] == [f'The model wrote text that is not on the page: "{INVENTED}".']
    assert [each["text"] for each in page["doubtful"]] == INVENTED.split()
    assert page["lines"][-1]["bbox"] is None


def test_omitted_text_is_a_warning(client, model):
    (warning,) = read(client, model, truth("letter").split("\n\n")[0], LETTER)["warnings"]
    assert warning.startswith('The model omitted text: "Nobody could remember')


def test_a_loop_that_is_cut_off_says_both_and_so_does_its_cached_answer(client, model):
    for _ in range(2):
        page = read(client, model, completion(truth("receipt") + "\nLamp oil 7.25" * 300, "length"))
        assert "cut off" in page["warnings"][0]
        assert "repeated itself" in page["warnings"][1]
    assert len(model.requests) == 1


def test_a_page_that_sounds_like_a_refusal_is_read(client, model, tmp_path):
    lines = ["I'm sorry, but I cannot help with", "your request for another loan."]
    drawn(tmp_path / "a.png", lines)
    assert read(client, model, "\n".join(lines), tmp_path / "a.png")["warnings"] == []


def test_a_reflowed_paragraph_is_found_where_it_is_printed(client, model, tmp_path):
    boxes = drawn(
        tmp_path / "a.png", ["The clerk sent the ledger to Winter-", "bourne and kept the tide tables", "at home."]
    )
    page = read(
        client, model, "The clerk sent the ledger to Winterbourne and kept the tide tables at home.", tmp_path / "a.png"
    )
    assert page["text"] == "The clerk sent the ledger to Winterbourne\nand kept the tide tables\nat home."
    assert_near(word_box(page, "bourne"), boxes["bourne"], 12)
    client.call("export_ocr", paths=[tmp_path / "a.png"], engine="model", formats=["pdf"], output_dir=tmp_path / "out")
    (exported,) = pymupdf.open(tmp_path / "out" / "a.png.ocr.pdf")
    (hit,) = exported.search_for("tide")
    assert_near(hit * (page["width"] / exported.rect.width), boxes["tide"], 15)


def test_a_script_that_no_local_engine_reads_is_laid_on_the_detected_lines(client, model, tmp_path):
    lines = [
        "Контора порта открылась в семь часов",
        "две баржи пришли ночью",
        "с лесом и солью, а третья ждала за мелью",
    ]
    boxes = drawn(tmp_path / "a.png", lines)
    page = read(client, model, "\n".join(lines), tmp_path / "a.png", lang="sr")
    (warning,) = page["warnings"]
    assert "not fully checked" in warning
    assert_near(word_box(page, "баржи"), boxes["баржи"], 25)


def test_erasing_a_word_that_the_print_breaks_takes_both_halves_and_no_more(client, model, tmp_path):
    drawn(tmp_path / "a.png", ["The clerk sent the ledger to Winter-", "bourne and kept the tide tables"])
    model.reply = "The clerk sent the ledger to Winterbourne and kept the tide tables"
    page = {"path": tmp_path / "a.png", "engine": "model"}
    (match,) = client.call("find_text", text="Winterbourne", **page)["matches"]
    token = client.call("preview_edit", match_ids=[match["id"]], operation="erase", **page)["preview_token"]
    client.call("commit_edit", preview_token=token, output_path=tmp_path / "b.png")
    left = client.call("ocr_image", path=tmp_path / "b.png")["text"]
    assert left.split() == model.reply.replace("Winterbourne", "").split()


def test_format_markdown_gives_the_models_own_and_a_search_only_its_paragraph(client, model):
    markdown = "# " + truth("letter").replace("green", "*green*")
    assert read(client, model, f"```markdown\n{markdown}\n```", LETTER, format="markdown")["text"] == markdown
    (found,) = client.call("batch_ocr", paths=[LETTER], engine="model", format="markdown", find="quay")["results"]
    assert found["text"].startswith("Nobody could remember")


def test_a_reviewed_number_replaces_the_models_in_its_markdown_too(client, model, tmp_path):
    path = tmp_path / "a.png"
    picture("receipt").crop((0, 0, 720, 600)).save(path)
    model.reply = truth("receipt").replace("18.50", "13.50")
    (item,) = client.call("get_review", paths=[path], engine="model")["items"]
    client.call("submit_review", ids=[item["id"]], texts=["18.50"])
    page = client.call("ocr_image", path=path, engine="model", format="markdown")
    assert "18.50" in page["text"]
    assert page["doubtful"] == []


def test_the_models_tables_are_exported(client, model, tmp_path):
    model.reply = (
        "| Item | Price |\n|---|---|\n| **Rope** | 18.50 |\n| | =1+1 |\n\nand\n\n"
        '<table><tr><td colspan="2">Lamp<br>oil</td></tr>\n\n<tr><td>Tax</td><td>6.13</td></tr></table>'
    )
    client.call("export_ocr", paths=[RECEIPT], engine="model", formats=["csv"], output_dir=tmp_path)
    first, second = (path.read_text("utf-8-sig").splitlines() for path in sorted(tmp_path.glob("*.csv")))
    assert first == ['"Item","Price"', '"Rope","18.50"', '"","\'=1+1"']
    assert second == ['"Lamp oil",""', '"Tax","6.13"']
