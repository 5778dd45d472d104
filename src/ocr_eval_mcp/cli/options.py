"""A command's options, made from the request model of its tool, so that each is defined once."""

import argparse
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.tools.common.schema import input_schema, parse_arguments

_TYPES = {"integer": int, "number": float}


def add_options(parser: argparse.ArgumentParser, model: type[BaseModel], leave_out: Collection[str] = ()) -> None:
    for name, schema in input_schema(model)["properties"].items():
        if name in ("cursor", *leave_out):
            continue
        item = schema.get("items", schema)
        extra = [f"One of: {', '.join(item['enum'])}."] if "enum" in item else []
        extra += [f"Default: {schema['default']}"] if schema.get("default") else []
        how: dict[str, Any] = {
            "help": " ".join([schema["description"], *extra]).replace("%", "%%"),
            "default": argparse.SUPPRESS,
        }
        option = "--" + name.replace("_", "-")
        if name == "readings":
            # A path may hold commas.
            option = "--reading"
            how |= {"action": "extend", "type": lambda value: [value], "metavar": "PATH", "dest": name}
            how["help"] += " Repeat it for each."
        elif schema["type"] == "boolean":
            how["action"] = "store_true"
        elif schema["type"] == "array":
            how |= {"action": "extend", "type": lambda value: value.split(","), "metavar": "A,B"}
        else:
            how |= {"type": _TYPES.get(schema["type"], str), "metavar": "N" if schema["type"] in _TYPES else "TEXT"}
        parser.add_argument(option, **how)


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="write a self-contained HTML report")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier report or table")


def request_from[Model: BaseModel](options: argparse.Namespace, model: type[Model], **fixed: Any) -> Model:
    given = {name: value for name, value in vars(options).items() if name in model.model_fields}
    for name, value in fixed.items():
        # An operand that is short for an option must not silently replace it.
        if isinstance(value, str) and given.get(name, value) != value:
            option = "--" + name.replace("_", "-")
            raise OcrError("invalid_argument", f"{option} was also given as an operand.", "Give it once.")
    return parse_arguments(model, given | fixed)
