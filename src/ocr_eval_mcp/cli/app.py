"""The command line: its parser, and the way from a command to an exit status."""

import argparse
import asyncio
import gc
import io
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ocr_eval_mcp import __version__
from ocr_eval_mcp.cli.parser import Parser
from ocr_eval_mcp.errors import OcrError, error_json, problem_of
from ocr_eval_mcp.runtime.launcher import Launcher

if TYPE_CHECKING:
    from ocr_eval_mcp.settings import Settings

# Each command's module and summary. Only the one that runs is imported.
COMMANDS = {
    "engines": ("status:ENGINES", "list the engines and what they need"),
    "ocr": ("reading:OCR", "read images, PDFs and folders"),
    "compare": ("comparing:COMPARE", "compare engines with no ground truth"),
    "evaluate": ("evaluating:EVALUATE", "score OCR against transcripts"),
    "export": ("exporting:EXPORT", "write text, Markdown, CSV, JSON, hOCR, ALTO, searchable PDF or rasters"),
    "view": ("exporting:VIEW", "save a picture of a page or region"),
    "find": ("editing:FIND", "find words by text, pattern or label"),
    "edit": ("editing:EDIT", "erase or mark words in a copy"),
    "routine": ("editing:ROUTINE", "list routines, or run one over files"),
    "review": ("reviewing:REVIEW", "check doubtful words, keep corrections, and measure the error rate"),
    "pack": ("packing:PACK", "draw text as dense pictures for vision models"),
    "cache": ("status:CACHE", "show or clear the page cache"),
}
READING_COMMANDS = ("ocr", "compare", "evaluate", "export", "find", "edit", "routine", "review")
INTERRUPTED = 130


def _add_shared(parser: argparse.ArgumentParser, serves: bool) -> None:
    parser.add_argument(
        "--env-file", type=Path, default=argparse.SUPPRESS, metavar="FILE", help="read settings from this file"
    )
    if serves:
        parser.add_argument(
            "--allow",
            nargs="*",
            action="extend",
            default=argparse.SUPPRESS,
            metavar="DIR",
            help="folders that tools may touch",
        )


def parse_command_line(arguments: Sequence[str]) -> argparse.Namespace:
    parser = Parser(
        prog="ocr-eval-mcp",
        description="OCR that says how far to trust its text. With no command, it serves MCP on stdio.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    _add_shared(parser, serves=True)
    commands = parser.add_subparsers(metavar="COMMAND")
    serve = commands.add_parser("serve", given=parser.given, help="serve MCP on stdio or HTTP")
    _add_shared(serve, serves=True)
    serve.add_argument("--http", action="store_true", help="serve streamable HTTP at /mcp")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs --allow")
    serve.add_argument("--port", type=int, default=8000)
    serve.add_argument("--no-token", action="store_true", help="let every local user in; on loopback only")
    for name, (target, summary) in COMMANDS.items():
        sub = commands.add_parser(name, given=parser.given, help=summary, description=summary, allow_abbrev=False)
        if name in arguments:
            command = pkgutil.resolve_name(f"ocr_eval_mcp.cli.{target}")
            command.declare(sub)
            sub.add_argument("--json", action="store_true", help="print the tool's result")
            _add_shared(sub, serves=False)
            sub.set_defaults(command=command)
    return parser.parse_args(arguments)


def _serve(options: argparse.Namespace, settings: Settings) -> int:
    if getattr(options, "http", False):
        from ocr_eval_mcp.server.http import serve_http

        serve_http(settings, options.host, options.port, options.no_token)
    else:
        from ocr_eval_mcp.server.app import serve_stdio

        asyncio.run(serve_stdio(settings))
    return 0


def _run(options: argparse.Namespace, launcher: Launcher) -> int:
    from ocr_eval_mcp.settings import load_settings

    allowed = {"allowed_dirs": options.allow} if getattr(options, "allow", None) else {}
    settings = load_settings(getattr(options, "env_file", None), **allowed)
    # Only our own log gets the chosen level: libraries' debug lines can quote requests.
    logging.basicConfig(stream=sys.stderr, level=logging.ERROR, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("ocr_eval_mcp").setLevel(settings.log_level)
    if "command" not in options:
        return _serve(options, settings)
    from ocr_eval_mcp.cli.command import execute

    return asyncio.run(execute(options.command, options, settings, launcher))


def _exit_status(options: argparse.Namespace, launcher: Launcher) -> int:
    try:
        status = _run(options, launcher)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OcrError, OSError) as error:
        from ocr_eval_mcp.cli.output import complain

        if getattr(options, "json", False):
            print(error_json(problem_of(error)))
        complain(problem_of(error))
        return 1
    return status


def run() -> None:
    # Each page arrives as thousands of small objects, among which the collector would search again and again.
    gc.set_threshold(20_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a pipe in a code page that lacks most letters.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = sys.argv[1:]
    try:
        with closing(Launcher()) as launcher:
            if arguments and arguments[0] in READING_COMMANDS and "--help" not in arguments:
                launcher.start_ahead()
            status = _exit_status(parse_command_line(arguments), launcher)
    except KeyboardInterrupt:
        status = INTERRUPTED
    # Python would search all that is loaded for garbage once more.
    gc.freeze()
    sys.exit(status)
