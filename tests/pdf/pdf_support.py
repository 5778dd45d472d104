import io

import pymupdf
from PIL import Image, ImageDraw, ImageFont

ASCII = bytes(range(32, 127)).decode()


def remap(document, change, text=ASCII):
    """Breaks each font's map from glyphs to characters."""
    for font in document[0].get_fonts():
        xref = int(document.xref_get_key(font[0], "ToUnicode")[1].split()[0])
        glyph = pymupdf.Font("helv").has_glyph
        pairs = " ".join(
            f"<{glyph(ord(char)):04x}> <{change(char).encode('utf-16-be').hex()}>" for char in sorted(set(text))
        )
        head = (
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap 1 begincodespacerange <0000> "
            "<ffff> endcodespacerange"
        )
        document.update_stream(xref, f"{head} {len(set(text))} beginbfchar {pairs} endbfchar endcmap end end".encode())
    return document


def write_in_bitmaps(page, lines, shapes=()):
    """As dvips does: a Type 3 font whose unit is a dot, with moves for spaces and for kerns, here at each ~."""
    document, face = page.parent, ImageFont.truetype(io.BytesIO(pymupdf.Font("tiro").buffer), 84)

    def stream(content):
        document.update_object(xref := document.get_new_xref(), "<<>>")
        document.update_stream(xref, content.encode())
        return f"{xref} 0 R"

    def procedure(char):
        left, top, right, bottom = face.getbbox(char, anchor="ls")
        dots = Image.new("1", (right - left, bottom - top), 1)
        ImageDraw.Draw(dots).text((-left, -top), char, 0, face, "ls")
        box = f"{round(face.getlength(char))} 0 {left} {-bottom} {right} {-top} d1"
        image = f"BI /IM true /W {dots.width} /H {dots.height} /BPC 1 /F /AHx ID {dots.tobytes().hex()}> EI"
        return stream(f"{box} {dots.width} 0 0 {dots.height} {left} {-bottom} cm {image}")

    chars = sorted(set("".join(lines)) - set(" ~"))
    names = " ".join(f"{ord(char)} /{char}" for char in chars)
    procedures = " ".join(f"/{char} {procedure(dict(shapes).get(char, char))}" for char in chars)
    widths = " ".join(str(round(face.getlength(chr(code)))) for code in range(33, 127))
    font = (
        "/Type /Font /Subtype /Type3 /Name /T1 /FontMatrix [1 0 0 1 0 0] /FontBBox [-9 -25 90 70] /FirstChar 33 "
        f"/LastChar 126 /Widths [{widths}] /Encoding <</Differences [{names}]>> /CharProcs <<{procedures}>>"
    )
    shown = " T* ".join(f"[({line.replace(' ', ') -26000 (').replace('~', ') 2500 (')})] TJ" for line in lines)
    document.xref_set_key(page.xref, "Resources", f"<</Font <</T1 <<{font}>> >> >>")
    document.xref_set_key(page.xref, "Contents", stream(f"BT /T1 0.12 Tf 14 TL 20 150 Td {shown} ET"))
