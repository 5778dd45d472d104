"""What is sent to a vision model, when, and what each failure of its server becomes."""

import shutil
import sys
import threading
import time
import zlib

import pymupdf
import pytest
from PIL import Image, ImageOps

from benchmarks.client import free_port, wait_until
from benchmarks.model_server import KEY, ModelServer, completion, failure
from fixtures import drawing
from ocr_eval_mcp.engines.registry import Registry
from ocr_eval_mcp.settings import Settings
from tests.support import FIXTURES, ROOT, copy_of_package, numbered_pages, picture, truth

RECEIPT, LETTER = FIXTURES / "receipt.png", FIXTURES / "letter.png"
HOSTED = "https://models.example/v1"


def number_of(request):
    return f"page {request.picture.width}"


def stored(home):
    return b"".join(zlib.decompress(path.read_bytes()) for path in (home / "cache" / "pages").iterdir())


def test_the_model_gets_the_upright_page_in_colour_and_scaled(client, model, tmp_path):
    ImageOps.colorize(picture("letter").convert("L"), "navy", "yellow").rotate(90, expand=True).save(tmp_path / "a.png")
    model.reply = truth("letter")
    model.write_profile(longest_side=600, prompt="Read it.", max_tokens=500)
    page = client.call("ocr_image", path=tmp_path / "a.png", engine="model")
    (request,) = model.requests
    assert request.path.endswith("/v1/chat/completions")
    assert request.picture.size == (600, 271)
    assert request.picture.getpixel((2, 2)) == pytest.approx((255, 255, 0), abs=4)
    assert request.body["messages"][0]["content"][1] == {"type": "text", "text": "Read it."}
    assert request.body["max_tokens"] == 500
    assert page["rotation"] == 90


def test_nothing_is_sent_unasked(client, model):
    client.call("list_engines")
    client.call("ocr_image", path=RECEIPT)
    client.call("compare_engines", path=RECEIPT)
    client.call("evaluate_accuracy", ocr_path=RECEIPT, ground_truth_text="x", engine="all")
    model.write_profile(everyday=True)
    client.call("ocr_image", path=RECEIPT)
    client.call("view_page", path=RECEIPT, overlay="disputes")
    assert client.error("ocr_image", path=RECEIPT, lang="sr").code == "language_not_available"
    assert model.requests == []


def test_a_text_layer_is_not_sent_nor_is_a_logo_but_a_pasted_scan_is(client, model, tmp_path):
    document = pymupdf.open()
    for number, pasted in enumerate([None, picture("receipt").crop((0, 0, 723, 110)), picture("receipt")]):
        page = document.new_page()
        drawing.write_lines(page, 40, 60, truth("letter").split("\n"), 11)
        if pasted:
            pasted.save(tmp_path / f"{number}.png")
            page.insert_image((40, 300, 300, 520), filename=tmp_path / f"{number}.png")
    document.save(tmp_path / "a.pdf")
    model.reply = truth("receipt")
    pages = client.call("ocr_pdf", path=tmp_path / "a.pdf", engine="model", detail="lines")["pages"]
    assert len(model.requests) == 1
    assert [page["engines_used"] for page in pages] == [[], ["rapidocr"], ["model"]]
    assert pages[2]["text"].split() == f"{truth('letter')} {truth('receipt')}".split()


def test_list_engines_and_the_annotations_say_where_pages_go(client, model):
    def open_world():
        return {tool["annotations"]["openWorldHint"] for tool in client.tools().values()}

    assert open_world() == {False}
    model.write_profile("hosted", base_url=HOSTED)
    model.write_profile("relayed", model="big:235b-cloud")
    engines = {each["name"]: each for each in client.call("list_engines")["engines"]}
    assert engines["model"]["sends_pages_to"] == model.url
    assert [engines[name]["leaves_machine"] for name in ("model", "hosted", "relayed")] == [False, True, True]
    assert [engines[name].get("max_pages") for name in ("model", "hosted")] == [None, 200]
    assert not engines["hosted"]["everyday"]
    assert open_world() == {True}


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"api_key": KEY}, "never holds the key"),
        ({"api_key_env": KEY}, "api_key_env"),
        ({"api_key_env": "gsk_4f9a7c21"}, "api_key_env"),
        ({"api_key_env": "NOT_SET"}, "NOT_SET"),
        ({"base_url": f"https://user:{KEY}@models.example/v1"}, "no user"),
        ({"base_url": f"{HOSTED}?key={KEY}"}, "query"),
        ({"base_url": "127.0.0.1:11434"}, "http://"),
        ({"concurrency": 0}, "concurrency"),
        ({"input_price": 1}, "output_price"),
    ],
)
def test_a_faulty_profile_is_named_without_its_key(engines_dir, options, hint):
    with ModelServer(engines_dir) as server:
        server.write_profile(**options)
    probe = Registry(Settings(engines_dir=engines_dir)).get("model").probe
    assert probe.status == "broken"
    assert hint in probe.hint
    assert "4f9a7c21" not in probe.hint


def test_the_example_profiles_load_and_run_only_when_named():
    folder = ROOT / "engines" / "openai"
    specs = [Registry(Settings(engines_dir=folder)).get(path.stem) for path in folder.glob("*.toml")]
    assert len({spec.family for spec in specs if spec.vision and not spec.everyday}) == 5


def test_only_the_named_key_is_sent_and_only_to_the_named_server(client, model, proxy):
    model.reply = truth("receipt")
    client.call("ocr_image", path=RECEIPT, engine="model")
    assert "authorization" not in model.requests[0].headers
    model.write_profile(api_key_env="MODEL_KEY")
    model.reply = 307, {"Location": f"{proxy.url}/chat/completions"}, {}
    assert "Redirects" in client.error("ocr_image", path=LETTER, engine="model").hint
    assert model.requests[1].headers["authorization"] == f"Bearer {KEY}"
    assert "ambient" not in str([request.headers for request in model.requests])
    assert proxy.requests == []


def test_the_key_reaches_no_result_log_cache_entry_or_program(client, model, home):
    model.write_profile(api_key_env="MODEL_KEY")
    script = "import os; print(os.environ.get('MODEL_KEY', 'withheld'))"
    model.write_profile("other")
    command = [sys.executable, "-c", script, "{input}"]
    (home / "engines" / "other.toml").write_text(f'adapter = "command"\ncommand = {command!r}\n')
    assert client.call("ocr_image", path=RECEIPT, engine="other")["text"] == "withheld"
    results = [client.raw("list_engines")]
    for model.reply in (failure(401, f"Wrong key {KEY}"), failure(400, f"Bad: {KEY}"), f"You sent {KEY}"):
        results.append(client.raw("ocr_image", path=RECEIPT, engine="model"))
    assert "You sent [key]" in str(results)
    assert KEY not in str(results) + (home / "log").read_text()
    assert KEY.encode() not in stored(home)


SOON = {"Retry-After": "0.01"}


@pytest.mark.parametrize(
    ("reply", "hint"),
    [
        (failure(401, "Incorrect API key provided"), "api_key_env"),
        (failure(404, "The model `model-vl` does not exist."), "has no model model-vl"),
        (failure(404, 'model "model-vl" not found, try pulling it first'), "has no model model-vl"),
        (failure(400, "model-vl is not a multimodal model"), "takes no images"),
        (failure(500, "this model is missing data required for image input", SOON), "takes no images"),
        (failure(404, "No endpoints found that support image input"), "takes no images"),
        (failure(404, "page not found"), "/v1"),
        (failure(400, "The maximum context length is 4096 tokens."), "lower max_tokens"),
        (failure(429, "Slow down", SOON), "rate limit"),
        (failure(503, "Loading", SOON), "server's log"),
        ((200, {}, {"choices": []}), "/v1"),
        (completion(None, refusal="No."), "Change prompt"),
        (completion("HARBOUR", "content_filter"), "Change prompt"),
        (completion("I'm sorry, but I can't assist with that."), "Change prompt"),
        (completion(""), "Change prompt"),
        (completion("<think>First the heading", "length"), "Raise max_tokens"),
    ],
)
def test_each_failure_has_its_hint_and_is_not_cached(client, model, reply, hint):
    model.reply = reply
    assert hint in client.error("ocr_image", path=RECEIPT, engine="model").hint
    model.reply = truth("receipt")
    assert client.call("ocr_image", path=RECEIPT, engine="model")["warnings"] == []


def test_a_stopped_server_fails_alone(client, model):
    model.write_profile(base_url=f"http://127.0.0.1:{free_port()}/v1")
    engines = client.call("compare_engines", path=RECEIPT, engines=["rapidocr", "model"])["engines"]
    assert [each["ok"] for each in engines] == [True, False]
    assert "Start the model's server" in engines[1]["error"]["hint"]


def test_a_wrong_key_is_not_tried_on_every_page(client, model, tmp_path):
    model.reply = failure(401, "No")
    model.write_profile(concurrency=1)
    result = client.call("batch_ocr", paths=[numbered_pages(tmp_path, 6)], engine="model")
    assert result["summary"]["failed"] == 6
    assert len(model.requests) == 1


def test_a_slow_answer_times_out_and_is_not_asked_for_twice(client, model):
    done = threading.Event()
    model.reply = lambda _: str(done.wait(30))
    model.write_profile(timeout_s=1)
    assert client.error("ocr_image", path=RECEIPT, engine="model").code == "timeout"
    done.set()
    assert len(model.requests) == 1


def test_retries_wait_as_long_as_they_are_told(client, model):
    replies, times = [failure(429, "Wait", {"Retry-After": 1}), failure(502, "Oops", SOON), truth("receipt")], []
    model.reply = lambda _: times.append(time.monotonic()) or replies.pop(0)
    assert client.call("ocr_image", path=RECEIPT, engine="model")["ok"]
    assert times[1] - times[0] >= 1


def test_parameters_that_a_model_declines_are_changed_once(client, model):
    def reply(request):
        name = next((name for name in ("max_tokens", "temperature") if name in request.body), None)
        return failure(400, "Unsupported", param=name, code="unsupported_parameter") if name else "Text"

    model.reply = reply
    client.call("ocr_image", path=RECEIPT, engine="model")
    client.call("ocr_image", path=LETTER, engine="model")
    assert len(model.requests) == 4
    assert model.requests[-1].body["max_completion_tokens"] == 8192


def test_concurrency_requests_wait_at_once_and_hold_no_worker(client, model, tmp_path):
    go_on = threading.Event()
    model.reply = lambda request: go_on.wait(60) and number_of(request)
    model.write_profile(concurrency=12)
    job = client.start("batch_ocr", paths=[numbered_pages(tmp_path / "in", 24)], engine="model")
    wait_until(lambda: len(model.requests) >= 12)
    picture("receipt").rotate(1, fillcolor=255).save(tmp_path / "new.png")
    assert client.call("ocr_image", path=tmp_path / "new.png")["ok"]
    assert len(model.requests) == 12
    go_on.set()
    results = client.answer("batch_ocr", job.result(60))["results"]
    assert [each["text"] for each in results] == [f"page {number}" for number in range(1, 25)]


def test_max_pages_holds_across_cursors_and_no_page_is_sent_twice(start_server, engines_dir, tmp_path):
    with ModelServer(engines_dir) as model:
        model.reply = lambda request: time.sleep(0.3) or number_of(request)
        model.write_profile(max_pages=5, concurrency=2)
        server = start_server(call_seconds=0.3, cache_mb=0)
        replies = server.replies("batch_ocr", paths=[numbered_pages(tmp_path / "in", 8)], engine="model")
    results = [each for reply in replies for each in reply["results"]]
    assert len(replies) > 2
    assert sorted(request.picture.width for request in model.requests) == [1, 2, 3, 4, 5]
    assert [each["ok"] for each in results] == [True] * 5 + [False] * 3
    assert "max_pages" in results[-1]["error"]["message"]


def test_an_answer_outlives_an_upgrade_and_a_new_price_but_not_a_new_prompt(
    client, model, home, start_server, tmp_path
):
    model.reply = truth("receipt")
    client.call("ocr_image", path=RECEIPT, engine="model")
    copy = copy_of_package(tmp_path)
    (copy / "added.py").touch()
    upgraded = start_server(cache_dir=home / "cache", PYTHONPATH=copy.parent)
    model.engines_dir = tmp_path / "engines"
    model.write_profile(input_price=1, output_price=2, max_pages=0)
    assert upgraded.call("ocr_image", path=RECEIPT, engine="model")["ok"]
    assert len(model.requests) == 1
    model.write_profile(prompt="Read it.")
    upgraded.call("ocr_image", path=RECEIPT, engine="model")
    assert len(model.requests) == 2


def test_a_protected_pdf_is_asked_about_once_and_leaves_nothing_on_disk(client, model, home, tmp_path):
    drawing.scanned_pdf([Image.new("L", (90, 90), 255)]).save(
        tmp_path / "a.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="pw"
    )
    model.reply = "Quillfeather"
    for _ in range(2):
        assert "Quill" in client.call("ocr_pdf", path=tmp_path / "a.pdf", engine="model", password="pw")["full_text"]
    assert len(model.requests) == 1
    assert b"Quillfeather" not in stored(home)


def test_erasing_goes_by_the_models_words_and_forgets_its_answer(client, model, home, tmp_path):
    path = shutil.copy(RECEIPT, tmp_path / "a.png")
    model.reply = truth("receipt").replace("Winterbourne", "Winterborne")
    (match,) = client.call("find_text", path=path, engine="model", text="Winterborne")["matches"]
    asked = {"path": path, "engine": "model", "match_ids": [match["id"]], "operation": "erase"}
    token = client.call("preview_edit", **asked)["preview_token"]
    assert b"Winterborne" in stored(home)
    assert client.call("commit_edit", preview_token=token, output_path=tmp_path / "b.png")["verified"]
    assert b"Winterborne" not in stored(home)
    assert client.call("ocr_image", path=tmp_path / "b.png")["text"].endswith("Account:")
