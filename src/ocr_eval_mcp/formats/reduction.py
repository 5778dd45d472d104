"""Whether a reading is Markdown or HTML, and its text if so."""

import re
from pathlib import PurePath

from ocr_eval_mcp.formats.html_text import has_tags, html_text

# By a file's ending, or by the word after a fence.
LANGUAGES = {
    **dict.fromkeys(("md", "markdown", "mmd"), "markdown"),
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
}
_FENCE = re.compile(r"(?:^|(?<=\f))[ \t]*+(?:`{3,}+|~~~(?=[a-z]))[ \t]*+([\w+-]*+)[ \t]*+(?=[\n\f]|\Z)", re.M)
_HTML_DOCUMENT = re.compile(r"\s*+(<\?xml[^>]*+>\s*+)?<(!doctype html|html)", re.I)
_MARKDOWN = re.compile(
    r"""
      ^\#{2,6}[ ] (?=.*[^\W\d]) (?!.*\#[ ]*+$)             # a heading, but not "### COPY ###"
    | (?:\A\n?|\n\n)\#[ ] (?=.*[^\W\d]{2})                 # after a blank line, so not "# ITEMS SOLD 3"
    | ^\#[ ] (?=[A-Z][a-z]) .*+ \n\n
    | ^(?=.*\|).*+\n (?=.*\|) (?=.*--) [|:\ \t-]++$        # a table
    | (?<![*\w])\*\* (?=[^\s*]) [^*\n]++ (?<!\s)\*\*(?!\*)  # bold, but not "** PAID **" or "***PAID***"
    | !\[ [^\[\]\n]*+ \]\( [^()\s]*+ \)                    # a picture
    """,
    re.M | re.X,
)


def language_of_name(name: str) -> str:
    """Empty if the name is not that of Markdown or HTML."""
    return LANGUAGES.get(PurePath(name).suffix.lower()[1:], "")


def unfenced(text: str) -> tuple[str, str]:
    """Without a fence round the whole of it, and the language that the fence names. A model may be cut off in one."""
    body = text.strip(" \t\n")
    first = _FENCE.match(body)
    if not first:
        return text, ""
    language = LANGUAGES.get(first[1].lower(), "")
    body = body[first.end() + 1 :]
    fences = list(_FENCE.finditer(body))
    if not fences:
        return body.removesuffix("```"), language
    # A bare fence inside ends the first block, unless one with a language opened another.
    is_whole = not body[fences[-1].end() :].strip() and (len(fences) == 1 or fences[0][1])
    return (body[: fences[-1].start()], language) if is_whole else (text, "")


def reduced(pages: dict[int, str], language: str) -> dict[int, str]:
    """Pages may each have a fence. If no language is named, one page's markup speaks for all."""
    bodies = {number: unfenced(page) for number, page in pages.items()}
    language = language or _language_of_text("\n\n".join(body for body, _ in bodies.values()))
    return {number: _text(body, own or language) for number, (body, own) in bodies.items()}


def _language_of_text(text: str) -> str:
    if _HTML_DOCUMENT.match(text):
        return "html"
    if _MARKDOWN.search(text) or _FENCE.search(text):
        return "markdown"
    if has_tags(text):
        # Markdown may hold HTML, but is unlikely to begin and end with it.
        return "html" if text.lstrip().startswith("<") and text.rstrip().endswith(">") else "markdown"
    return ""


def _text(page: str, language: str) -> str:
    if language == "html" or (language and _HTML_DOCUMENT.match(page)):
        return html_text(page)
    if language == "markdown":
        # Plain text should not wait for the parser to load.
        from ocr_eval_mcp.formats.markdown_text import markdown_text

        return markdown_text(page)
    return page
