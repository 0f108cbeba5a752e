"""A state that is stored with gzip."""

import zlib

from ordino.base.system.private_files import check_size, largest_state

_GZIP = 16 + zlib.MAX_WBITS


def unzipped(stored: bytes) -> bytes | None:
    """None if it is damaged or cut short. Whatever follows its end is ignored."""
    stream = zlib.decompressobj(_GZIP)
    try:
        data = stream.decompress(stored, largest_state() + 1)
    except zlib.error:
        return None
    check_size(len(data))
    return data if stream.eof else None
