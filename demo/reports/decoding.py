"""From a file to bytes and to text, or to a message that says what kind of file this is instead."""

import re
import unicodedata
from pathlib import Path

import chardet

from demo.texts import Problem

SIGNATURES = {
    "file_pdf": rb"\s*%PDF-",
    "file_image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP"
    rb"|....ftyp(hei|mif|avif)",
    "file_old_office": rb"\xd0\xcf\x11\xe0",
}
MARKUP = re.compile(r"\s*+(\{\\rtf|<(\?xml|!doctype|html|table|svg))", re.I)
JSON = re.compile(r'\s*+(\[?\s*\{\s*"|\[\s*")')
INVISIBLE = [*map(chr, [*range(9), *range(14, 27)]), "\ufeff"]  # controls, and a byte order mark
# Macintosh and MS-DOS code pages are left out: a detector cannot tell them from Windows-1252 in a
# text with few accents, and would read its "50 µg" as "50 Ág".
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Their accents, read as Windows-1252, are symbols in the middle of a word: "Ni¤a", "tor‡cico".
OTHER_CODE_PAGE = re.compile("[a-z][‚‡Ž¡¢£¤][a-z]")


def read_bytes(path: Path, limit: int) -> bytes:
    """A file that is over the limit is refused by its size, before any of it is read."""
    try:
        size = path.stat().st_size or limit  # a pipe reports a size of 0
        if size <= limit:
            with path.open("rb") as file:
                data = file.read(size + 1)
            if len(data) <= limit:
                return data
    except OSError as error:
        raise Problem("file_unreadable", name=str(path), reason=error.strerror) from None
    raise Problem("file_bytes", limit=limit // 1_000_000)


def decode(data: bytes, allow_json: bool = False) -> str:
    r"""The text, with every line end as \n.

    >>> decode("Niña\r\n".encode("cp1252")), decode("Niña\r".encode("utf-16"))
    ('Niña\n', 'Niña\n')
    """
    for key, signature in SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            raise Problem(key)
    try:
        text = data.decode(encoding := encoding_of(data))
    except UnicodeDecodeError as error:
        raise Problem("file_encoding", line=data.count(b"\n", 0, error.start) + 1) from None
    if encoding == "Windows-1252" and (garbled := OTHER_CODE_PAGE.search(text)):
        raise Problem("file_code_page", line=text.count("\n", 0, garbled.start()) + 1)
    for character in INVISIBLE:  # on a large file, one pattern would keep other visitors waiting
        text = text.replace(character, "")
    if MARKUP.match(text[:10_000]) or (JSON.match(text[:10_000]) and not allow_json):
        raise Problem("file_document")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes) -> str:
    # chardet takes any file that begins "BM" for a picture, and a report may begin "BMI".
    sample = data[2:] if re.match(rb"[A-Z]{2}", data) else data
    found = chardet.detect(sample, include_encodings=ENCODINGS, max_bytes=len(data) + 1)
    if found["encoding"] is None:
        raise Problem("file_binary")
    return found["encoding"]


def tidied(text: str) -> str:
    r"""Without what editors and web pages leave, so that a text counts the same in every form.

    >>> tidied("50\xa0mg  \nal di\u0301a")
    '50 mg\nal día'
    """
    lines = unicodedata.normalize("NFC", text).replace("\xa0", " ").split("\n")
    return "\n".join(line.rstrip() for line in lines)
