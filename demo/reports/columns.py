"""Which row of a table is its header, and which column holds the reports."""

import re
from typing import NamedTuple

from demo.reports.folding import fold
from demo.texts import Problem, a_few

TOP_ROWS = 30  # the header is looked for among these
CLOSE = 0.6  # a column with this share of the wordiest one's words is its rival

# How surely a header names the reports.
OTHER_NAME, TEXT_NAME, REPORT_NAME = range(3)
REPORT_WORDS = re.compile(r"(informe|reporte|report)s?")
TEXT_WORDS = re.compile(
    r"(texto|text|nota|note|caso|case|historia|history|historial|descripcion|description|relato"
    r"|narrativa|narrative|observacion|observation|comentario|comment|evolucion|anamnesis"
    r"|epicrisis|contenido|content|motivo|consulta|complaint|sintoma|symptom)(s|es)?"
)
# "Informe médico" and "report_text" name the reports; "Fecha del informe" and "report_id" do not.
QUALIFIERS = re.compile(
    r"(de|del|la|el|of|the|\d|medic[oa]l?|clinic[oa]l?|paciente|patient|salud|health|healthcare"
    r"|original|complet[oa]|full|chief|alta|discharge|es|en|espanol|spanish|ingles|english)?s?"
)


class TableRow(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    def size(self) -> int:
        return sum(map(bool, self.cells))

    def shown(self) -> str:
        return a_few([" ".join(cell.split()) for cell in self.cells if cell])

    def rank(self) -> int:
        return max(map(name_rank, self.cells), default=OTHER_NAME)

    def is_caption(self) -> bool:
        """Such as "Fecha:" beside a date, above the table."""
        return self.size() == 2 and self.cells[0].endswith(":")

    def has_sentence(self) -> bool:
        return any(
            len(cell) > 150 or (cell.endswith(".") and len(cell.split()) > 2) for cell in self.cells
        )


def plain_name(name: str) -> str:
    """
    >>> plain_name("  DESCRIPCIÓN  clínica ")
    'descripcion clinica'
    """
    return " ".join(fold(name).split())


def name_rank(name: str) -> int:
    """
    >>> [name_rank(name) for name in ("MedicalReport", "Nota clínica", "Fecha del informe")]
    [2, 1, 0]
    """
    if len(name) > 60 or name.endswith((".", ":")):
        return OTHER_NAME
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name)
    parts = re.findall(r"[^\W_]+|#", plain_name(spaced))
    words = [word for word in parts if not QUALIFIERS.fullmatch(word)]
    if not words or not all(REPORT_WORDS.fullmatch(w) or TEXT_WORDS.fullmatch(w) for w in words):
        return OTHER_NAME
    return REPORT_NAME if any(map(REPORT_WORDS.fullmatch, words)) else TEXT_NAME


def find_header(rows: list[TableRow], column: str | None = None) -> int | None:
    """The index of the header. Rows above it are titles, so in doubt there is no header."""
    top = rows[:TOP_ROWS]
    ranks = {}
    for index, row in enumerate(top):
        above, below = top[:index], rows[index + 1 : index + TOP_ROWS]
        if row.has_sentence() or (row.is_caption() and not row.rank()) or resembles(row, below):
            continue
        if len(row.cells) == 1 and below and all(other.size() > 1 for other in below):
            continue  # a title, such as "Informes"
        peers = [other for other in above if other.size() >= row.size() and not other.is_caption()]
        if any(other.has_sentence() for other in peers) or resembles(row, peers[::-1]):
            continue  # the reports have already begun
        rank = REPORT_NAME if names(row, column) else row.rank()
        names_the_text = (row.size() > 1 or not above) and is_over_text(row, below)
        if rank == REPORT_NAME or names_the_text:
            ranks[index] = rank
        elif not peers and is_over_codes(row, below) and not any(map(is_header, above)):
            ranks[index] = OTHER_NAME
    # A header has more cells than a title. Of equals, `max` keeps the first.
    return max(ranks, key=lambda i: (top[i].size() > 1, ranks[i], top[i].size()), default=None)


def is_header(row: TableRow) -> bool:
    """Whether it is surely a header, and not a title such as "Informes" in a cell of its own."""
    return row.rank() > OTHER_NAME and any(row.cells[1:])


def names(row: TableRow, column: str | None) -> bool:
    """Whether the row holds the name that the user asked for. A number is a position instead."""
    wanted = plain_name(column or "")
    return (
        wanted != ""
        and not wanted.isdigit()
        and any(plain_name(c[:200]) == wanted for c in row.cells)
    )


def shape(cell: str) -> str:
    """
    >>> shape("P-007") == shape("P-12")
    True
    """
    return re.sub(r"\d+", "9", cell[:40])


def resembles(row: TableRow, neighbours: list[TableRow]) -> bool:
    """Whether the row has a number, date or category like the nearest row's, so is data."""
    if not neighbours or neighbours[0].cells == row.cells:
        return False
    pairs = zip(row.cells, neighbours[0].cells, strict=False)
    alike = [cell for cell, other in pairs if shape(cell) == shape(other)]
    return any("9" in shape(cell) or name_rank(cell) for cell in alike)


def is_over_text(row: TableRow, below: list[TableRow]) -> bool:
    """Whether a name such as "Nota" stands over one of the wordiest columns."""
    width = range(len(row.cells))
    words = [sum(count_words(other.cell(index)) for other in below) for index in width]
    return any(
        name_rank(row.cells[index]) and words[index] >= CLOSE * max(words) for index in width
    )


def is_over_codes(row: TableRow, below: list[TableRow]) -> bool:
    """Whether a word stands over a column of numbers, dates or codes.

    So does a first patient's unknown age. The column must therefore be the first, where the ids
    are, unless every cell of the row is a single word.
    """
    are_single_words = not any(" " in cell for cell in row.cells)
    for index, cell in enumerate(row.cells if are_single_words else row.cells[:1]):
        under = [other.cell(index) for other in below if other.cell(index)]
        if cell and "9" not in shape(cell) and under and all(map(is_code, under)):
            return True
    return False


def is_code(cell: str) -> bool:
    return " " not in cell and "9" in shape(cell)


def name_columns(header: TableRow, width: int) -> list[str]:
    """A different name for each column; one with no header is called by its position.

    >>> name_columns(TableRow(1, ["nota", "", "nota"]), 4)
    ['nota', '2', 'nota (3)', '4']
    """
    taken: dict[str, None] = {}
    for index in range(width):
        name = " ".join(header.cell(index).split()) or str(index + 1)
        while name in taken:
            name += f" ({index + 1})"
        taken[name] = None
    return list(taken)


def match_column(wanted: str, columns: list[str]) -> str:
    matches = [name for name in columns if plain_name(name) == plain_name(wanted)]
    if not matches:
        raise Problem("file_column", column=" ".join(wanted.split()), columns=a_few(columns))
    return wanted if wanted in matches else matches[0]


def likely_columns(table: dict[str, list[str]]) -> list[str]:
    """The report column or, in a tie, its rivals too; the best guess comes first."""
    words = {name: sum(map(count_words, cells)) for name, cells in table.items()}
    by_words = sorted(table, key=lambda name: -words[name])
    named = [name for name in by_words if name_rank(name) == REPORT_NAME]
    if with_text := [name for name in named if words[name]]:
        return with_text
    rivals = [name for name in by_words if words[name] > CLOSE * words[by_words[0]]]
    if texts := [name for name in rivals if name_rank(name) == TEXT_NAME]:
        rivals = texts
    elif rivals and not any(" " in cell for cell in table[rivals[0]]):
        rivals = by_words  # single words everywhere: no column looks like reports
    # An empty report column is still the report column; one of report numbers is not.
    likely = [name for name in named if not any(table[name])][:1] or rivals or named[:1]
    if not likely:
        raise Problem("file_no_text")
    return likely


def passed_over(table: dict[str, list[str]], likely: list[str]) -> list[str]:
    """Columns of sentences that are named like reports, but lost to a wordier one that is not."""
    if any(map(name_rank, likely)):
        return []
    return [name for name, cells in table.items() if name_rank(name) and " " in "".join(cells)]


def count_words(cell: str) -> int:
    """Numbers, dates and codes are not words.

    >>> count_words("Toma enalapril 10 mg."), count_words("P-007"), count_words("2024-03-01 10:00")
    (4, 0, 0)
    """
    return 0 if is_code(cell) or not any(map(str.isalpha, cell)) else len(cell.split())
