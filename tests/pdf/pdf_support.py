import pymupdf


def remap(document, change):
    """Breaks each font's map from glyphs to characters."""
    for font in document[0].get_fonts():
        xref = int(document.xref_get_key(font[0], "ToUnicode")[1].split()[0])
        glyph = pymupdf.Font("helv").has_glyph
        pairs = " ".join(
            f"<{glyph(code):04x}> <{change(chr(code)).encode('utf-16-be').hex()}>" for code in range(32, 127)
        )
        head = (
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap 1 begincodespacerange <0000> "
            "<ffff> endcodespacerange"
        )
        document.update_stream(xref, f"{head} 95 beginbfchar {pairs} endbfchar endcmap end end".encode())
    return document
