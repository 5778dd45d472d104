from dataclasses import replace

from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.fusion.judge import judge
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.model import Line, Page, Word
from ocr_eval_mcp.text.languages import split_words

OPENING = (
    "the clerk copied the tide tables into the green ledger\nand two barges came in overnight with timber and salt\n"
)


def boxed(engine, text, unsure=(), lang="en"):
    def line(row, text):
        words = ((at, word) for at, word in enumerate(split_words(text)))
        return Line(
            tuple(
                Word(
                    word,
                    Box(50 * at, 30 * row, 50 * at + 45, 30 * row + 20),
                    0.5 if word in unsure else 0.96,
                    lang == "zh" and at > 0,
                )
                for at, word in words
            )
        )

    return Page(engine, 900, 900, tuple(line(*each) for each in enumerate(text.splitlines())), lang=lang)


def bare(engine, text):
    return Page(engine, 900, 900, tuple(map(Line.of_text, text.splitlines())), lang="en")


def fused(*pages):
    return judge([replace(page, family=page.engine[0]) for page in pages]).fused


def test_each_word_goes_to_the_engine_that_read_it_better():
    page = fused(
        boxed("a", OPENING + "the hxrbour was 418 feet", ["hxrbour"]),
        boxed("b", OPENING + "the harbour was 413 feet", ["413"]),
    )
    assert page.text == OPENING + "the harbour was 418 feet"
    assert [(each.chosen, each.box) for each in page.disputes] == [
        ("harbour", Box(50, 60, 95, 80)),
        ("418", Box(150, 60, 195, 80)),
    ]
    assert [(word.text, word.alternatives) for word in doubtful_words(page)][:1] == [("418", ("413",))]


def test_a_name_that_all_read_alike_is_never_corrected():
    text = OPENING + "Mr Harbuor paid 1O5"
    assert fused(boxed("a", text, ["Harbuor"]), boxed("b", text, ["Harbuor"])).text == text


def test_an_engine_without_boxes_votes_whatever_its_order_and_its_words_get_boxes():
    first, second = OPENING.splitlines()
    page = fused(boxed("a", OPENING.replace("barges", "bxrges"), ["bxrges"]), bare("b", f"{second} {first}"))
    assert page.text == OPENING.strip()
    assert all(word.box and word.confidence for word in page.words)


def test_families_vote_once_each():
    ours, theirs = (OPENING + f"total {amount}" for amount in ("418", "413"))
    assert fused(boxed("a", ours), *(boxed(name, theirs, ["413"]) for name in ("b1", "b2", "b3", "b4"))).text == ours
    assert fused(boxed("a", ours), *(boxed(name, theirs, ["413"]) for name in "bcd"), bare("e", theirs)).text == theirs


def test_a_line_that_one_engine_missed_is_kept_in_its_place():
    whole = boxed("b", "a heading above\n" + OPENING)
    for pages in (
        (replace(whole, engine="a", lines=whole.lines[1:]), whole),
        (whole, replace(whole, engine="c", lines=whole.lines[:2])),
    ):
        assert fused(*pages).text == whole.text


def test_chinese_is_fused_by_character_and_stays_unspaced():
    page = fused(
        boxed("a", "港口办公室早上开问", ["问"], "zh"), *(boxed(name, "港口办公室早上开门", lang="zh") for name in "bc")
    )
    assert (page.text, [each.readings for each in page.disputes]) == (
        "港口办公室早上开门",
        [{"a": "问", "b": "门", "c": "门"}],
    )


def test_blank_pages_fuse_to_nothing():
    result = judge([bare("a", ""), bare("b", "")])
    assert result.fused.text == ""
    assert [each.error for each in result.estimates.values()] == [0, 0]


def test_stray_letters_get_no_vote_even_where_the_engines_read_poorly():
    scrawl = "deur sir yonr lettar arived safly on tuesdey and we thenk you"
    witness = replace(boxed("a", scrawl, scrawl.split()), unread_script=True)
    assert fused(witness, bare("b", "i l n u j il r t li m n i l t u ni r")).text == scrawl
