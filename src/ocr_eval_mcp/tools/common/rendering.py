"""Rendering an HTML report: one file, with no script and nothing to fetch."""

import base64
from typing import Any


def render(template: str, **values: Any) -> bytes:
    import jinja2

    pages = jinja2.Environment(loader=jinja2.PackageLoader("ocr_eval_mcp.formats"), autoescape=True, trim_blocks=True)
    pages.filters["percent"] = lambda rate: "–" if rate is None else f"{rate:.2%}"
    pages.filters["jpeg"] = lambda data: "data:image/jpeg;base64," + base64.b64encode(data).decode()
    return pages.get_template(template).render(values).encode(errors="backslashreplace")
