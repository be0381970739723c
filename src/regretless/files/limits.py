"""How large a file may be. Each limit is far above real use, and is checked before the work."""

from regretless.base.errors import InputError

MOST_BYTES = 2_000_000_000  # also of a workbook once unpacked
MOST_CELLS = 200_000_000
MOST_SHEET_CELLS = 50_000_000  # in the rectangle from A1 to a sheet's last cell
MOST_COLUMNS = 1_000_000


def check_size(source: str, size: int, most: int, unit: str) -> None:
    if size > most:
        raise InputError(f"{source} is too large: it has more than {most:,} {unit}")
