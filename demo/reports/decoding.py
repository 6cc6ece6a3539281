"""From bytes to text, or to a message that says what kind of file this is instead."""

import codecs
import re

from demo.texts import Problem

SIGNATURES = {
    "file_pdf": rb"\s*%PDF-",
    "file_image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP"
    rb"|....ftyp(hei|mif|avif)",
    "file_old_office": rb"\xd0\xcf\x11\xe0",
}
MARKUP = re.compile(r'\s*+(\{\\rtf|<(\?xml|!doctype|html|table|svg)|\[?\s*\{\s*"|\[\s*")', re.I)
CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
# UTF-32's mark begins as UTF-16's does, so it goes first.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Excel's "CSV", "CSV (Macintosh)" and "CSV (MS-DOS)". General detectors guess badly on a few
# Spanish lines, so these three are told apart by which gives the most everyday characters.
LEGACY = ("cp1252", "mac_roman", "cp850")
EVERYDAY = set("áéíóúüñÁÉÍÓÚÜÑàâãçèêôõöä¿¡ºª°µ±×²³½®€•…–—‘’“”«»\xa0")
UTF8_ACCENT = re.compile(rb"\xc3[\x81-\xbc]")


def decode(data: bytes) -> str:
    r"""The text, with every line end as \n.

    >>> decode("Niña\r\n".encode("cp1252")), decode("Niña\r".encode("utf-16"))
    ('Niña\n', 'Niña\n')
    """
    for key, signature in SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            raise Problem(key)
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError:
        text = decode_legacy(data)
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    start = text[:10_000]
    if len(CONTROL.findall(start)) > len(start) / 50:  # a stray one does not make a file binary
        raise Problem("file_binary")
    if MARKUP.match(start):
        raise Problem("file_document")
    text = CONTROL.sub("", text)
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes) -> str:
    for mark, encoding in MARKS.items():
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero that goes with each Latin letter.
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > len(odd) / 2:
        return "utf-16-le"
    return "utf-16-be" if even.count(0) > len(even) / 2 else "utf-8"


def decode_legacy(data: bytes) -> str:
    high = bytes(range(128, 256))
    if UTF8_ACCENT.search(data):  # UTF-8, with lines pasted in from a Windows file
        strays = dict(enumerate(high.decode("cp1252", "replace"), 0xDC80))
        return data.decode("utf-8", "surrogateescape").translate(strays)
    accented = data.translate(None, delete=bytes(range(128)))[:10_000]
    best = max(
        LEGACY, key=lambda name: sum(c in EVERYDAY for c in accented.decode(name, "replace"))
    )
    return data.decode(best, "replace")
