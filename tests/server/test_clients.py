"""What real clients send, and what they can take."""

import json
import random

import pytest
from PIL import Image

from ocr_eval_mcp.server.arguments import as_meant
from ocr_eval_mcp.settings import TOOLSETS
from tests.support import FIXTURES, numbered_pages, pictures_of, truth, write_profile

RECEIPT = FIXTURES / "receipt.png"


def test_a_list_may_come_as_a_string(server):
    for paths in (json.dumps([str(RECEIPT)]), str(RECEIPT)):
        assert server.call("batch_ocr", paths=paths)["results"][0]["text"] == truth("receipt")
    assert server.call("view_page", path=RECEIPT, bbox="[0, 0, 90, 50]")["bbox"] == [0, 0, 90, 50]
    rows = server.call("run_routine", paths=[RECEIPT], steps='[{"text": "harbour"}]')["rows"]
    assert [row["text"] for row in rows] == ["HARBOUR"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("batch_ocr", {"paths": [RECEIPT]}),
        ("find_text", {"path": RECEIPT, "anchor": "Total"}),
        ("find_text", {"path": RECEIPT, "text": "Total"}),
        ("evaluate_accuracy", {"ocr_path": RECEIPT, "ground_truth_text": "Total"}),
        ("pack_text", {"paths": [FIXTURES / "receipt.gt.txt"]}),
    ],
)
def test_null_as_a_string_leaves_an_argument_out(server, tool, arguments):
    nulls = dict.fromkeys(server.tools()[tool]["inputSchema"]["properties"], "null")
    assert server.call(tool, **nulls | arguments) == server.call(tool, **arguments)


@pytest.mark.parametrize(
    ("tool", "arguments", "kept"),
    [
        ("batch_ocr", {"find": "null", "cursor": "null"}, {"find"}),
        ("find_text", {"text": "null", "regex": "", "lang": "null"}, {"text", "regex"}),
        ("find_text", {"text": "null", "anchor": "Value"}, {"text", "anchor"}),
        ("find_text", {"text": "null", "regex": "a+"}, {"regex"}),
        ("find_text", {"text": "a", "regex": "null"}, {"text"}),
        ("pack_text", {"text": "null", "paths": "null"}, {"text"}),
        ("evaluate_accuracy", {"ocr_text": "null", "ocr_path": "a.png"}, {"ocr_path"}),
        ("evaluate_accuracy", {"ocr_text": "null", "ocr_path": "null"}, {"ocr_text"}),
        ("ocr_pdf", {"path": "null", "password": "null", "dpi": "null"}, {"path", "password"}),
    ],
)
def test_a_text_can_be_the_word_null(server, tool, arguments, kept):
    assert set(as_meant(arguments, server.tools()[tool]["inputSchema"])) == kept


def test_an_unknown_tool_is_a_protocol_error_and_the_toolsets_are_named(start_server):
    server = start_server()
    error = server.raw("export_ocr")["error"]
    assert error["code"] == -32602
    for word in ("OCR_MCP_TOOLSETS", *TOOLSETS):
        assert word in error["message"]
        assert word in server.greeting["instructions"]


def test_russian_replies_keep_to_the_limit_in_bytes(server, engines_dir, tmp_path):
    """The client checks each reply's size."""
    text = "\n".join(f"Строка {number} отчёта о работе порта" for number in range(1000))
    write_profile(engines_dir, "russian", "say", text)
    page = numbered_pages(tmp_path / ("папка" * 20), 1) / "page1.png"
    job = {"engine": "russian"}
    assert "".join(reply["text"] for reply in server.replies("ocr_image", path=page, **job)) == text
    assert text in "".join(reply["full_text"] for reply in server.replies("ocr_pdf", path=page, **job))
    replies = server.replies("compare_engines", path=page, engines=["russian"])
    assert "".join(reply["consensus_text"] for reply in replies) == text
    assert server.replies("find_text", path=page, text="порта", **job)[-1]["count"] == 1000
    replies = server.replies("run_routine", paths=[page], steps=[{"text": "порта"}], **job)
    assert sum(len(reply["rows"]) for reply in replies) == 1000
    assert server.call("evaluate_accuracy", ocr_path=page, ground_truth_text=text.upper(), **job)["errors"]


def test_a_picture_of_noise_fits_in_a_reply(server, tmp_path):
    Image.frombytes("RGB", (1560, 1560), random.Random(0).randbytes(3 * 1560**2)).save(tmp_path / "noise.bmp")
    result = server.raw("view_page", path=tmp_path / "noise.bmp")
    assert server.answer("view_page", result)["scale"] == 1
    assert pictures_of(result)[0].size == (1560, 1560)
