"""Changing a PDF page."""

from collections.abc import Sequence
from typing import Any

import pymupdf

from ocr_eval_mcp.geometry import Affine
from ocr_eval_mcp.imaging.embedding import Embedded
from ocr_eval_mcp.pdf.loading import affine


def shown_to_pdf(page: Any) -> Affine:
    """From points on the page as shown to the coordinates of its content, through /Rotate, CropBox and UserUnit."""
    matrix = pymupdf.mupdf.FzMatrix()
    pymupdf.mupdf.pdf_page_transform(pymupdf.mupdf.pdf_page_from_fz_page(page.this), pymupdf.mupdf.FzRect(), matrix)
    return affine(matrix).inverse()


def append_content(page: Any, operators: str) -> None:
    document = page.parent
    page.wrap_contents()
    xref = document.get_new_xref()
    document.update_object(xref, "<<>>")
    document.update_stream(xref, operators.encode())
    document.xref_set_key(
        page.xref, "Contents", f"[{' '.join(f'{part} 0 R' for part in (*page.get_contents(), xref))}]"
    )


def add_highlight(page: Any, corners: Sequence[tuple[float, float]], colour: Sequence[int]) -> None:
    """The corners go clockwise from the top left, in points on the page as shown."""
    unturn = affine(page.derotation_matrix)
    first, second, third, fourth = (unturn.point(*point) for point in corners)
    note = page.add_highlight_annot(pymupdf.Quad(first, second, fourth, third))
    note.set_colors(stroke=[value / 255 for value in colour])
    note.update()


def to_bytes(document: Any) -> bytes:
    """With the password that it was opened with."""
    return bytes(document.tobytes(garbage=1, deflate=True, encryption=pymupdf.PDF_ENCRYPT_KEEP))


def remove_invisible_text(page: Any) -> None:
    # Marks that the author left unapplied would be applied with ours, and links in the areas dropped.
    kept = page.parent.xref_get_key(page.xref, "Annots")[1]
    page.parent.xref_set_key(page.xref, "Annots", "[]")
    fresh = page.parent[page.number]
    fresh.add_redact_annot(page.rect * page.derotation_matrix, fill=False, cross_out=False)
    fresh.apply_redactions(
        images=pymupdf.PDF_REDACT_IMAGE_NONE,
        graphics=pymupdf.PDF_REDACT_LINE_ART_NONE,
        text=pymupdf.PDF_REDACT_TEXT_REMOVE_INVISIBLE,
    )
    page.parent.xref_set_key(page.xref, "Annots", kept)


def replace_with_picture(page: Any, picture: Embedded) -> None:
    """Drops all of the page's content for a picture of it as shown. Its fields, links and notes stay."""
    document = page.parent
    xref = document.get_new_xref()
    document.update_object(xref, "<</Type/XObject/Subtype/Image>>")
    document.update_stream(xref, picture.data, compress=False)
    for key, value in picture.entries().items():
        document.xref_set_key(xref, key, value)
    for key, value in (("Contents", "[]"), ("Resources", f"<</XObject<</Scan {xref} 0 R>>>>")):
        document.xref_set_key(page.xref, key, value)
    at = Affine(page.rect.width, 0, 0, 0, -page.rect.height, page.rect.height).then(shown_to_pdf(page))
    append_content(page, f"q {at.xx:.4f} {at.yx:.4f} {at.xy:.4f} {at.yy:.4f} {at.dx:.4f} {at.dy:.4f} cm /Scan Do Q")


def signature_warnings(document: Any) -> list[str]:
    """A digital signature vouches for the bytes of the file that was signed, so it holds for no copy."""
    for xref in range(1, document.xref_length()):
        try:
            is_signed = any(document.xref_get_key(xref, key)[0] == "array" for key in ("ByteRange", "V/ByteRange"))
        except RuntimeError, pymupdf.mupdf.FzErrorBase:
            # A free or damaged entry of the file's table of objects.
            continue
        if is_signed:
            return ["The source's digital signature does not hold for this copy. Keep the source as the signed one."]
    return []
