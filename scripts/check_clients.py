"""Runs the official MCP Inspector on every tool, the conformance suite's generic scenarios, and the bundle check.

    python -m scripts.check_clients

Needs Node.js 26; npx fetches the three packages.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.client import http_server
from ocr_eval_mcp.server.tools import tools_for
from ocr_eval_mcp.settings import TOOLSETS

ROOT = Path(__file__).parent.parent
INSPECTOR, CONFORMANCE, MCPB = (
    "@modelcontextprotocol/inspector@2.19",
    "@modelcontextprotocol/conformance@0.1.16",
    "@anthropic-ai/mcpb@2.1.2",
)
# The others need tools, prompts or resources with the suite's own names.
SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)


def npx(*arguments):
    done = subprocess.run(["npx", "--yes", *map(str, arguments)], capture_output=True, text=True, timeout=300)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
    return done


def inspect(url, era, output):
    command = (INSPECTOR, "--cli", url, "--protocol-era", era, "--method")
    print(era, "tools/list:", npx(*command, "tools/list", "--strict").stderr.strip() or "no findings")
    called = set()

    def call(tool, **arguments):
        result = json.loads(
            npx(*command, "tools/call", "--tool-name", tool, "--tool-args-json", json.dumps(arguments)).stdout
        )
        assert not result.get("isError"), result
        called.add(tool)
        return json.loads(result["content"][0]["text"])

    page = {"path": "receipt.png"}
    for tool in ("list_engines", "list_routines"):
        call(tool)
    for tool in ("ocr_image", "compare_engines", "view_page"):
        call(tool, **page)
    call("ocr_pdf", path="scanned.pdf")
    call("batch_ocr", glob="*.png")
    call("evaluate_accuracy", ocr_path="receipt.png", ground_truth_path="receipt.gt.txt", engine="all")
    call("export_ocr", paths=["receipt.png"], output_dir=str(output))
    call("run_routine", paths=["receipt.png"], steps=[{"anchor": "Total"}])
    call("pack_text", paths=["letter.gt.txt"])
    ids = [match["id"] for match in call("find_text", **page, anchor="Total")["matches"]]
    token = call("preview_edit", **page, match_ids=ids, operation="erase")["preview_token"]
    call("commit_edit", preview_token=token, output_path=str(output / f"{era}.png"))
    line = call("get_review", paths=["receipt.png"], select="sample", limit=1)["items"][0]
    call("submit_review", ids=[line["id"]], texts=[line["text"]])
    assert called == set(tools_for(TOOLSETS))
    print(era, f"tools/call: {len(called)} tools answered")


def main():
    print(npx(MCPB, "validate", ROOT / "manifest.json").stdout.strip())
    with (
        tempfile.TemporaryDirectory() as output,
        http_server(
            "--no-token", "--allow", ROOT / "fixtures", output, toolsets="all", cache_mb=0, corrections_dir=output
        ) as port,
    ):
        url = f"http://127.0.0.1:{port}/mcp"
        for era in ("legacy", "modern"):
            inspect(url, era, Path(output))
        for scenario in SCENARIOS:
            print(
                scenario,
                npx(CONFORMANCE, "server", "--url", url, "--scenario", scenario).stdout.strip().splitlines()[-1],
            )


if __name__ == "__main__":
    main()
