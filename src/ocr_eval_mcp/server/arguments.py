"""Undoing what some clients do to arguments: they send a list as a JSON string, and null as "null"."""

import contextlib
import json
from typing import Any

from ocr_eval_mcp.tools.common.schema import Json

# Arguments in which "null" can be the word itself, each with those that may be given in its place.
FREE_TEXT = {
    "text": ("paths", "regex", "patterns", "anchor"),
    "ocr_text": ("ocr_path", "readings"),
    "ground_truth_text": ("ground_truth_path",),
    "regex": (),
    "anchor": (),
    "stop_at": (),
    "find": (),
}


def as_meant(arguments: Json, schema: Json) -> Json:
    meant = {}
    for name, value in arguments.items():
        if value == "null" and not _is_the_word(name, arguments, schema):
            continue
        is_list = schema["properties"].get(name, {}).get("type") == "array"
        meant[name] = _as_list(value) if is_list and isinstance(value, str) else value
    return meant


def _is_the_word(name: str, arguments: Json, schema: Json) -> bool:
    # A password that is not needed does no harm.
    if name == "password" or name in schema.get("required", ()):
        return True
    if name not in FREE_TEXT:
        return False
    given = {other for other, value in arguments.items() if value and value not in ("null", "[]")}
    alternatives = set(FREE_TEXT[name]) & set(schema["properties"])
    if alternatives and not alternatives & given:
        return True
    # Of the alternatives, only an anchor can stand beside the text.
    if alternatives & given - {"anchor"} or (name == "regex" and "text" in given):
        return False
    # Only a client that writes null this way elsewhere means null here. The cursor changes from call to call.
    others = set(arguments) - {*FREE_TEXT, "password", "cursor"}
    return not any(arguments[other] == "null" for other in others)


def _as_list(value: str) -> list[Any]:
    """A string that is not a JSON list is the list's one item."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(value), list):
            return items
    return [value] if value else []
