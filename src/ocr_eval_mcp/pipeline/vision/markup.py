"""A model's answer as plain text, and as Markdown that is safe to show."""

import re

from ocr_eval_mcp.formats.html_text import TAG, Tags
from ocr_eval_mcp.formats.markdown_text import markdown_text
from ocr_eval_mcp.formats.reduction import unfenced
from ocr_eval_mcp.formats.transcript import parse_transcript

_PICTURE = re.compile(r"!\[[^\[\]\n]*+\]\([^()\n]*+\)")
_LINK = re.compile(r"(?<=\])\(|(?<=!)\[|(?<=\]):")
_BRACKET = re.compile(rf"{TAG.pattern}|<(?=[a-z/!?])", re.I)
_SPAN = re.compile(r"""\b(colspan|rowspan)\s*=\s*["']?(\d{1,4})""", re.I)
_KEPT_TAGS = {"table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th", "br", "sup", "sub"}
_BLOCK_TAG = re.compile(r"div|p|li|h[1-6]")


def text_of_answer(answer: str, engine: str) -> str:
    transcript = parse_transcript(answer, f"The answer of {engine}", reduce_markup=True)
    if not transcript.markup_removed:
        return transcript.text
    # Reduced whole, it has no blank lines. Reduced in parts, it may lose markup that spans them.
    in_paragraphs = "\n\n".join(map(markdown_text, unfenced(answer)[0].split("\n\n")))
    return in_paragraphs if in_paragraphs.split() == transcript.text.split() else transcript.text


def markdown_of_answer(answer: str) -> str:
    """A page can dictate what a model writes. So no picture, link or script is left for a viewer to follow."""
    body = _PICTURE.sub("", unfenced(answer)[0])
    tags = Tags(body)

    def harmless(bracket: re.Match[str]) -> str:
        if not bracket["name"] or not tags.is_real(bracket):
            return "&lt;" + bracket[0][1:]
        name = bracket["name"].lower()
        if name not in _KEPT_TAGS:
            return "\n" if _BLOCK_TAG.fullmatch(name) else ""
        spans = "".join(f' {span.lower()}="{count}"' for span, count in _SPAN.findall(bracket[0]))
        return f"<{bracket['end']}{name}{spans}>"

    # A bracket that is left, as in "<<b>script>", must not join what follows a tag that was taken out.
    body = _BRACKET.sub(harmless, body.replace("<<", "&lt;<"))
    return _LINK.sub(r"\\\g<0>", body).strip()
