import shutil
from pathlib import Path

import pytest
from PIL import Image

from fixtures.drawing import PROSE
from ocr_eval_mcp.fusion.result import Estimate, Pair
from ocr_eval_mcp.text.words import bag, bag_distance
from ocr_eval_mcp.tools.compare.pooling import PageTally
from ocr_eval_mcp.tools.compare.recommendation import Contest, recommend
from ocr_eval_mcp.tools.compare.sampling import spread
from tests.support import FIXTURES, ROOT, needs_program, needs_tesseract, numbered_pages, truth, write_profile

WORN = FIXTURES / "worn.jpg"


def word_error(text):
    expected, read = bag(truth("worn")), bag(text)
    return bag_distance(expected, read) / (expected.total() + read.total())


@needs_tesseract()
def test_one_page_gives_texts_estimates_and_disputes(server):
    result = server.call("compare_engines", path=WORN)
    rapid, tesseract = result["engines"]
    for each in result["engines"]:
        assert each["text"] == server.call("ocr_image", path=WORN, engine=each["engine"])["text"]
        assert abs(each["estimated_wer"] - word_error(each["text"])) < 0.03
    assert word_error(result["consensus_text"]) <= word_error(rapid["text"]) < word_error(tesseract["text"])
    assert (result["consensus_engine"], rapid["pages_won"], result["sampled"]) == ("rapidocr", 1, 1)
    assert f"Use engine={result['recommended_engine']}" in result["recommendation"]
    assert 0.9 < result["pairwise"][0]["similarity"] == result["average_agreement"] < 1
    assert result["dispute_count"] == len(result["disputes"]) > 0
    assert all(each["chosen"] in each["readings"].values() and each["bbox"] for each in result["disputes"])
    assert result["consensus_text"] == server.call("ocr_image", path=WORN, engine="consensus")["text"]


@needs_tesseract()
def test_reading_order_does_not_spoil_the_similarity(server):
    result = server.call(
        "compare_engines", path=FIXTURES / "columns.png", engines=["rapidocr", "rapidocr-stock", "tesseract"]
    )
    assert result["engines"][0]["text"].split() != result["engines"][1]["text"].split()
    assert min(pair["similarity"] for pair in result["pairwise"]) > 0.98
    assert "too close to call" in result["recommendation"]


@needs_tesseract()
@needs_program("ocrad")
def test_a_weak_third_engine_and_a_variant_change_nothing(server, engines_dir):
    two = server.call("ocr_image", path=WORN, engine="consensus")
    for profile in ("command/ocrad.toml", "rapidocr/rapidocr-float.toml"):
        shutil.copy(ROOT / "engines" / profile, engines_dir)
    four = server.call("ocr_image", path=WORN, engine="consensus")
    assert (four["text"], four["engines_used"]) == (two["text"], ["rapidocr", "tesseract"])


def test_one_engine_still_gives_an_estimate_and_says_how_to_get_a_second(server_without_tesseract, tmp_path):
    picture = Image.open(WORN)
    picture.resize((picture.width * 3 // 4, picture.height * 3 // 4)).save(tmp_path / "small.png")
    result = server_without_tesseract.call("compare_engines", path=tmp_path / "small.png")
    assert (result["pairwise"], result["average_agreement"], result["recommended_engine"]) == ([], None, "rapidocr")
    assert result["engines"][0]["estimated_wer"] > 0.005
    assert result["doubtful"]
    assert "weaker evidence" in result["recommendation"]
    assert "tesseract" in result["recommendation"].lower()


def test_a_folder_is_sampled_across_its_subfolders_and_failures_count(server, engines_dir, tmp_path):
    write_profile(engines_dir, "steady", "say", PROSE[0])
    write_profile(engines_dir, "shaky", "say", PROSE[0], "fail_on", 2)
    for name, count in (("large", 40), ("small", 2)):
        numbered_pages(tmp_path / "in" / name, count)
    result = server.call("compare_engines", path=tmp_path / "in", engines=["shaky", "steady"])
    assert (result["sampled"], result["collection_pages"], result["consensus_text"], result["consensus_engine"]) == (
        13,
        42,
        "",
        "steady",
    )
    assert "small" in {Path(each["path"]).parent.name for each in result["failures"]}


def test_spread_gives_small_groups_their_say():
    assert spread([range(100), "ab"], 8) == [8, 25, 41, 58, 75, 91, "a", "b"]


@pytest.mark.parametrize(
    ("fused", "choice", "said"),
    [(0.02, "consensus", "in letters, b (1.0% against 3.0%)"), (0.03, "a", "Use engine=a.")],
)
def test_the_recommendation(fused, choice, said):
    rates = [("forms", 0.03, 0.2)] * 8 + [("letters", 0.03, 0.01)] * 2
    recommendation = recommend(Contest(tallies(rates, fused), ["b", "a"], 100, can_fuse=True))
    assert recommendation.choice == choice
    assert said in recommendation.sentence
    assert recommendation.decisive


def tallies(rates, fused=1.0, margin=0.01, legibility=1.0):
    return [
        PageTally(
            subfolder=name,
            words=100,
            estimates={"a": Estimate(a, a, a, 200), "b": Estimate(b, b, b, 200)},
            fused_error=fused,
            pairs=[Pair("a", "b", 0.9, margin)],
            legibility=legibility,
        )
        for name, a, b in rates
    ]


@pytest.mark.parametrize(
    ("pages", "doubt"),
    [
        (tallies([(".", 0.025, 0.092)] * 7 + [(".", 0.2, 0.05)]), None),
        (tallies([(".", 0.03, 0.032)] * 8), "too close to call"),
        (tallies([(".", 0.03, 0.05)], margin=0.03), "disputed words"),
        (tallies([(".", 0.1, 0.15)], margin=0.1, legibility=0.2), "too poorly"),
        (tallies([(".", 0.02, 0.2), (".", 0.15, 0.02)] * 4), "larger sample"),
    ],
)
def test_a_lead_is_decisive_or_the_reason_is_given(pages, doubt):
    recommendation = recommend(Contest(pages, ["a", "b"], 100))
    assert recommendation.decisive == (doubt is None)
    assert (doubt or "leads on 7 of 8") in recommendation.sentence


def test_the_choice_between_the_callers_texts_comes_first():
    (page,) = tallies([(".", 0.01, 0.3)])
    page.estimates["ours"] = Estimate(0.011, 0.011, 0.011, 200)
    sentence = recommend(Contest([page], ["ours", "a", "b"], 1, outside=["a", "b"])).sentence
    assert sentence.startswith("Of the texts given, a (1.0%) is clearly ahead of b (30.0%).")
