"""PlainBuffer, in which TableStore sends a row. Only as much of it as a row of strings needs.

A header is followed by tagged parts, and each cell and the row end with a CRC-8:

    75 00 00 00  01 KEY-CELL  02 CELL ...  09 CRC
    a cell:      03  04 SIZE NAME  05 SIZE (03 SIZE TEXT)  07 TIME  0a CRC
"""

from collections.abc import Mapping
from io import BytesIO

from ordino.external.backends.service import ServiceError

_HEADER = b"\x75\0\0\0"
_KEY, _COLUMNS, _CELL, _NAME, _VALUE, _TIME = b"\1", b"\2", b"\3", b"\4", b"\5", b"\7"
_DELETED, _ROW_CRC, _CELL_CRC = b"\x08", b"\x09", b"\x0a"
_STRING = b"\3"


def _crc(data: bytes) -> bytes:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1) ^ (0x107 if crc & 0x80 else 0)
    return bytes([crc])


def _sized(data: bytes) -> bytes:
    return len(data).to_bytes(4, "little") + data


def string(text: bytes) -> bytes:
    return _STRING + _sized(text)


def encode(
    key: Mapping[str, bytes], columns: Mapping[str, bytes], *, is_deleted: bool = False
) -> bytes:
    row, crcs = _HEADER, b""
    for tag, cells in ((_KEY, key), (_COLUMNS, columns)):
        row += tag if cells else b""
        for name, text in cells.items():
            crcs += (crc := _crc(name.encode() + string(text)))
            row += _CELL + _NAME + _sized(name.encode())
            row += _VALUE + _sized(string(text)) + _CELL_CRC + crc
    return row + _DELETED * is_deleted + _ROW_CRC + _crc(crcs + bytes([is_deleted]))


def column(row: bytes, wanted: str) -> bytes:
    """Empty if there is no row, or it has no such string."""
    if not row:
        return b""
    stream, cell, found = BytesIO(row.removeprefix(_HEADER)), {}, b""
    while tag := stream.read(1):
        if tag in (_NAME, _VALUE):
            cell[tag] = stream.read(int.from_bytes(stream.read(4), "little"))
        elif tag == _TIME:
            cell[tag] = stream.read(8)
        elif tag == _CELL_CRC and stream.read(1) == _crc(b"".join(cell.values())):
            if cell.get(_NAME) == wanted.encode() and cell.get(_VALUE, b"").startswith(_STRING):
                found = cell[_VALUE][len(string(b"")) :]
            cell = {}
        elif tag == _ROW_CRC:
            return found
        elif tag not in (_KEY, _COLUMNS, _CELL):
            break
    raise ServiceError("TableStore sent a damaged row")
