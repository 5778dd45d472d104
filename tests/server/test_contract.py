import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import mcp
import psutil
import pytest

from benchmarks.client import COMMAND, environment
from ocr_eval_mcp.server.tools import tools_for
from ocr_eval_mcp.settings import TOOLSETS, Settings
from tests.support import FIXTURES, ROOT, run_cli, truth

SIX = ["list_engines", "ocr_image", "ocr_pdf", "batch_ocr", "compare_engines", "evaluate_accuracy"]
WRITERS = {"export_ocr", "commit_edit", "run_routine", "submit_review"}


@pytest.fixture(scope="module")
def tools(server):
    return server.tools()


def test_six_tools_are_listed_by_default_and_no_engine_loads_for_that(start_server):
    server = start_server()
    assert list(server.tools()) == SIX
    assert "next_cursor" in server.greeting["instructions"]
    assert psutil.Process(server.process.pid).children() == []


def test_the_server_imports_no_heavy_library():
    code = "import sys, ocr_eval_mcp.server.app as app; app.tools_for(sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code, *TOOLSETS], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "cv2", "openvino", "onnxruntime", "pymupdf", "PIL"} & set(loaded)


@pytest.mark.parametrize("name", tools_for(TOOLSETS))
def test_each_tool_matches_its_snapshot(tools, name, request):
    snapshot = Path(__file__).with_name("snapshots") / f"{name}.json"
    if request.config.getoption("--update-snapshots"):
        snapshot.write_text(json.dumps(tools[name], indent=1) + "\n", "utf-8")
    assert tools[name] == json.loads(snapshot.read_text("utf-8"))


def test_inputs_are_flat_and_described_and_annotations_are_true(tools):
    for name, tool in tools.items():
        assert not {"$ref", "anyOf", "null"} & set(json.dumps(tool["inputSchema"]).split('"'))
        assert all(0 < len(each["description"]) <= 200 for each in tool["inputSchema"]["properties"].values())
        assert "OCR_MCP_ALLOWED_DIRS" in tool["description"]
        hints = tool["annotations"]
        assert (hints["readOnlyHint"], hints["idempotentHint"], hints["openWorldHint"]) == (
            name not in WRITERS,
            True,
            False,
        )
        assert ("outputSchema" in tool) == (name not in {"view_page", "preview_edit", "pack_text", "get_review"})


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ({"language": "de"}, "invalid_argument", "'lang'"),
        ({"detail": "all"}, "invalid_argument", "'words'"),
        ({"dpi": 9000}, "invalid_argument", "dpi"),
        ({"path": None}, "invalid_argument", "path"),
        ({"lang": "xx"}, "invalid_argument", "xx"),
        ({"engine": "teseract"}, "unknown_engine", "'tesseract'"),
        ({"engine": "finereader"}, "engine_not_available", "OCR_MCP_FINEREADER"),
        ({"cursor": "nonsense"}, "invalid_argument", "next_cursor"),
        ({"path": FIXTURES / "leter.png"}, "file_not_found", "letter.png"),
        ({"path": FIXTURES}, "invalid_argument", "batch_ocr"),
    ],
)
def test_a_bad_argument_says_what_to_do(server, arguments, code, said):
    error = server.error("ocr_image", **{"path": FIXTURES / "letter.png"} | arguments)
    assert (error.code, said in error.message + error.hint) == (code, True)


def test_list_engines_doubles_as_the_health_check(server):
    result = server.call("list_engines")
    engines = {engine["name"]: engine for engine in result["engines"]}
    assert (engines["rapidocr"]["available"], engines["finereader"]["status"], result["default"]) == (
        True,
        "not_installed",
        "rapidocr",
    )
    assert str(FIXTURES) in result["allowed_dirs"]
    assert (result["server"]["transport"], result["server"]["workers"], result["server"]["toolsets"]) == (
        "stdio",
        2,
        list(TOOLSETS),
    )


def test_each_detail_adds_to_the_one_before(server):
    summary, text, lines, words = (
        server.call("ocr_image", path=FIXTURES / "receipt.png", detail=detail)
        for detail in ("summary", "text", "lines", "words")
    )
    assert (summary["text"], summary["line_count"], text["text"], "lines" in text) == ("", 9, truth("receipt"), False)
    assert ([line["text"] for line in lines["lines"]], "words" in lines["lines"][0]) == (
        truth("receipt").splitlines(),
        False,
    )
    assert [word["text"] for word in words["lines"][0]["words"]] == ["HARBOUR", "STORES"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_own_client_works_on_the_newest_protocol_and_on_an_older_one(mode):
    async def read():
        launch = mcp.StdioServerParameters(
            command=COMMAND[0], args=list(COMMAND[1:]), env=environment(allowed_dirs=FIXTURES, cache_mb=0)
        )
        async with mcp.Client(launch, mode=mode) as client:
            return client.protocol_version, await client.call_tool("ocr_image", {"path": "receipt.png"})

    version, result = anyio.run(read)
    assert (version >= "2026") == (mode == "auto")
    assert result.structured_content["text"] == truth("receipt")


def test_logs_hold_no_text_and_no_password(start_server, tmp_path):
    with (tmp_path / "log").open("w") as log, start_server(popen={"stderr": log}, log_level="debug") as server:
        server.call("ocr_pdf", path=FIXTURES / "scanned.pdf", password="sesame", find="Children")
    logged = (tmp_path / "log").read_text()
    assert "ocr_pdf: ok" in logged
    assert "sesame" not in logged
    assert "Children" not in logged


def test_an_env_file_is_read_only_when_it_is_named(start_server, tmp_path):
    (tmp_path / ".env").write_text("OCR_MCP_TOOLSETS=optical\n")
    assert "pack_text" not in start_server(popen={"cwd": tmp_path}).tools()
    assert "pack_text" in start_server(["--env-file", str(tmp_path / ".env")]).tools()


def test_a_bad_setting_is_named():
    done = run_cli("engines", workers="many")
    assert (done.returncode, "OCR_MCP_WORKERS" in done.stderr) == (1, True)


def test_every_setting_is_described():
    described = (ROOT / ".env.example").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"OCR_MCP_{name.upper()}=" not in described] == []


def test_no_library_reports_usage(tmp_path):
    """OpenVINO and ONNX Runtime each leave an identifier in the home folder when they do."""
    home = dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA", "XDG_CACHE_HOME"), tmp_path) | {"CI": ""}
    for engine in ("rapidocr", "rapidocr-stock"):
        assert "36.78" in run_cli("ocr", FIXTURES / "receipt.png", "--engine", engine, **home).stdout
    assert os.listdir(tmp_path) == []  # noqa: PTH208
