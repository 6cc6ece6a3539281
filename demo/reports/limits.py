"""How much the lab will read: each far above real use."""

MAX_BYTES = 20 * 2**20
MAX_UNPACKED = 100 * 2**20  # a workbook is a zip
MAX_ROWS = 50_000
MAX_COLUMNS = 1_000
MAX_CELLS = 2_000_000
MAX_REPORT_CHARS = 20_000
