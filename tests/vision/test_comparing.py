"""A vision model beside the local engines: in consensus, comparisons and leaderboards."""

import pytest
from PIL import Image, ImageFilter

from benchmarks.model_server import failure
from tests.support import FIXTURES, needs_tesseract, picture, run_cli, truth

RECEIPT = FIXTURES / "receipt.png"
PRICES = {"input_price": 2, "output_price": 10}


def by_engine(rows):
    return {row["engine"]: row for row in rows}


@pytest.mark.parametrize("engines", [["rapidocr", "model"], ["model"]])
def test_a_comparison_gives_a_models_findings_tokens_and_cost(client, model, engines):
    model.reply = truth("receipt").replace("18.50", "13.50")
    model.write_profile(**PRICES)
    result = client.call("compare_engines", path=RECEIPT, engines=engines)
    (finding,) = result["findings"]
    assert (finding["engine"], finding["text"], finding["printed"]) == ("model", "13.50", "18.50")
    score = by_engine(result["engines"])["model"]
    assert (score["input_tokens"], score["output_tokens"]) == (1000, 200)
    assert score["cost_per_1000_pages"] == 4


def test_the_command_and_its_report_show_the_cost(model, tmp_path):
    model.reply = truth("receipt")
    model.write_profile(**PRICES)
    arguments = ("--engine", "model,rapidocr", "--report", tmp_path / "a.html")
    done = run_cli("evaluate", RECEIPT, FIXTURES / "receipt.gt.txt", *arguments, engines_dir=model.engines_dir)
    assert "model 1000 200 4.0" in " ".join(done.stdout.split())
    assert "costs 4.0 for 1,000 pages" in (tmp_path / "a.html").read_text("utf-8")


def test_an_everyday_model_votes_and_its_failure_leaves_the_rest(client, model):
    model.write_profile(everyday=True)
    model.reply = failure(401, "No")
    (warning, *_) = client.call("ocr_image", path=RECEIPT, engine="consensus")["warnings"]
    assert warning.startswith("model is not in this consensus")
    model.reply = truth("receipt").replace("18.50", "13.50")
    page = client.call("ocr_image", path=RECEIPT, engine="consensus")
    assert "model" in page["engines_used"]
    assert "18.50" in page["text"]


@needs_tesseract()
def test_only_when_doubtful_pays_for_the_poor_page_alone(client, model, tmp_path):
    letter = picture("letter")
    letter.save(tmp_path / "clear.png")
    letter.filter(ImageFilter.GaussianBlur(3.5)).resize((400, 181), Image.Resampling.BOX).save(tmp_path / "poor.png")
    for name in ("clear", "poor"):
        (tmp_path / f"{name}.gt.txt").write_text(truth("letter"))
    model.reply = truth("letter")
    model.write_profile(everyday=True, only_when_doubtful=True, **PRICES)
    job = {"ocr_path": tmp_path, "ground_truth_path": tmp_path}
    board = by_engine(client.call("evaluate_accuracy", engine="consensus,rapidocr", **job)["leaderboard"])
    assert [request.picture.width for request in model.requests] == [400]
    assert board["consensus"]["wer"] < board["rapidocr"]["wer"] / 2
    assert board["consensus"]["cost_per_1000_pages"] == 2
    assert "input_tokens" not in board["rapidocr"]
    board = by_engine(client.call("evaluate_accuracy", engine="all", **job)["leaderboard"])
    assert len(model.requests) == 2
    assert board["model"]["cost_per_1000_pages"] == 4
    assert board["consensus"]["cost_per_1000_pages"] == 2
