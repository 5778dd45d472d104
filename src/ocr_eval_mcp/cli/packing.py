"""The pack command."""

import argparse

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, request_from
from ocr_eval_mcp.cli.output import Output, list_trouble, percent, say, table
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.pack import Packed, PackText, pack_text


def _declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="text files and folders")
    parser.add_argument(
        "--output-dir",
        metavar="DIR",
        help="where page-001.png and the rest go; without it, only the estimates are given",
    )
    parser.add_argument("--overwrite", action="store_true")
    add_options(parser, PackText, leave_out=["paths", "max_pages"])


async def _pack(call: Call, options: argparse.Namespace) -> tuple[Packed, bool]:
    request = request_from(options, PackText)
    everything = {"estimate_only": request.estimate_only or not options.output_dir, "max_pages": 10**9}
    result = await pack_text(call, request.model_copy(update=everything))
    outputs = [
        Output(call, f"{options.output_dir}/page-{packed_page.page:03}.png", options.overwrite)
        for packed_page in result.pages
    ]
    for output, picture in zip(outputs, result.pictures, strict=True):
        output.write_picture(picture)
    return result, not result.failure_count


def _show(result: Packed) -> None:
    estimates = {"text": result.as_text} | result.as_pictures
    rows = (
        (name, each.formula, each.tokens, percent(each.share_of_text), each.cost) for name, each in estimates.items()
    )
    table(("counted as", "formula", "tokens", "of text", "cost"), rows)
    list_trouble(result.failures)
    say(f"{result.pages_total} page(s). {result.note}")


PACK = Command(_declare, _pack, _show)
