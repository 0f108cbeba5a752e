"""Gzip, with the very bytes that Terraform and OpenTofu give.

zlib's stream would unpack to the same text, but `base64gzip` mostly feeds `user_data`, where one
different byte replaces a server. RFC 1951 leaves a compressor many choices; the ones here are
those of Go's default level: matches of four bytes or more found lazily through hash chains,
blocks of 16,384 tokens, and whichever of the three block forms is the shortest.
"""

import bisect
import itertools
import struct
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

_WINDOW = 32768
_SHORTEST, _LONGEST = 4, 258
_FARTHEST_SHORT_MATCH = 4096
_LAZY_BELOW = 16
_GOOD_ENOUGH = 128
_MOST_TRIES = 128
_BLOCK_TOKENS = 16384
_END_OF_BLOCK = 256

_LENGTH_BITS = [0] * 4 + [bits for bits in range(6) for _ in range(4)] + [0]
_LENGTH_BASES = [*itertools.accumulate((1 << b for b in _LENGTH_BITS[:-2]), initial=3), _LONGEST]
_DISTANCE_BITS = [0] * 2 + [bits for bits in range(14) for _ in range(2)]
_DISTANCE_BASES = list(itertools.accumulate((1 << b for b in _DISTANCE_BITS[:-1]), initial=1))
_FIXED_SYMBOLS = dict(enumerate([8] * 144 + [9] * 112 + [7] * 24 + [8] * 8))
_FIXED_DISTANCES = dict.fromkeys(range(30), 5)
_HEADER_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)

_Token = tuple[int, int]
"""A length and a distance back, or a byte and zero."""
_Lengths = Mapping[int, int]
"""A Huffman code, as the number of bits for each symbol."""


class _Matcher:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.start = 0
        """The earliest position still in memory, which holds two windows."""
        latest: dict[int, int] = {}
        self._earlier = []
        for position in range(len(data) - _SHORTEST + 1):
            word = int.from_bytes(data[position : position + _SHORTEST])
            bucket = (word * 0x1E35A7BD & 0xFFFFFFFF) >> 15
            self._earlier.append(latest.get(bucket, -1))
            latest[bucket] = position

    def advance(self, position: int) -> None:
        end = self.start + 2 * _WINDOW
        if end < len(self._data) and end - position < _SHORTEST + _LONGEST:
            self.start += _WINDOW

    def longest(self, position: int) -> _Token | None:
        if position >= len(self._earlier):
            return None
        data, ahead = self._data, self._data[position : position + _LONGEST]
        floor = max(position - _WINDOW, self.start)
        best, distance, candidate = _SHORTEST - 1, 0, position
        for _ in range(_MOST_TRIES):
            candidate = self._earlier[candidate]
            if candidate < floor or best >= min(len(ahead), _GOOD_ENOUGH):
                break
            if not data.startswith(ahead[: best + 1], candidate):
                continue
            length = best + 1
            while length < len(ahead) and data[candidate + length] == ahead[length]:
                length += 1
            if length > _SHORTEST or position - candidate <= _FARTHEST_SHORT_MATCH:
                best, distance = length, position - candidate
        return (best, distance) if distance else None


def _blocks(data: bytes) -> Iterator[tuple[list[_Token], bytes | None]]:
    """Each block's tokens, and its bytes if they are all still in memory."""
    matcher = _Matcher(data)
    tokens: list[_Token] = []
    position = block_start = 0
    match = matcher.longest(0)
    while position < len(data):
        matcher.advance(position + 1)
        following = None if match and match[0] >= _LAZY_BELOW else matcher.longest(position + 1)
        if match and not (following and following[0] > match[0]):
            tokens.append(match)
            position += match[0]
            matcher.advance(position)
            match = matcher.longest(position)
        else:
            tokens.append((data[position], 0))
            position, match = position + 1, following
        if len(tokens) == _BLOCK_TOKENS or position == len(data):
            yield tokens, data[block_start:position] if block_start >= matcher.start else None
            tokens, block_start = [], position


def _huffman(counts: Counter[int], limit: int) -> _Lengths:
    """The best code of at most `limit` bits, by package-merge. Packages win ties."""
    if len(counts) <= 2:
        return dict.fromkeys(counts, 1)
    leaves: list[tuple[int, tuple[int, ...]]]
    row = leaves = sorted((count, (symbol,)) for symbol, count in counts.items())
    for _ in range(min(limit, len(leaves) - 1) - 1):
        packages = [(a[0] + b[0], a[1] + b[1]) for a, b in zip(row[::2], row[1::2], strict=False)]
        row = sorted(packages + leaves, key=lambda item: item[0])
    return Counter(symbol for _, symbols in row[: 2 * len(leaves) - 2] for symbol in symbols)


def _codes(lengths: _Lengths) -> dict[int, str]:
    codes, code, previous = {}, 0, 0
    for length, symbol in sorted((length, symbol) for symbol, length in lengths.items()):
        code <<= length - previous
        codes[symbol] = f"{code:0{length}b}"
        code, previous = code + 1, length
    return codes


def _bits(value: int, count: int) -> str:
    """Bit strings are in the order of writing, which for a number is lowest first."""
    return f"{value:0{count}b}"[::-1] if count else ""


def _ranged(value: int, bases: Sequence[int], widths: Sequence[int]) -> tuple[int, str]:
    index = bisect.bisect_right(bases, value) - 1
    return index, _bits(value - bases[index], widths[index])


def _run_lengths(lengths: Sequence[int]) -> Iterator[tuple[int, str]]:
    for length, run in itertools.groupby(lengths):
        left = len(list(run))
        if length:
            yield length, ""
            left -= 1
        while left >= 3:
            symbol, least, width = (
                (16, 3, 2) if length else (18, 11, 7) if left > 10 else (17, 3, 3)
            )
            taken = min(left, least + (1 << width) - 1)
            yield symbol, _bits(taken - least, width)
            left -= taken
        yield from [(length, "")] * left


def _dynamic_header(symbols: _Lengths, distances: _Lengths) -> str:
    tables = [[code.get(n, 0) for n in range(max(code) + 1)] for code in (symbols, distances)]
    runs = list(_run_lengths(tables[0] + tables[1]))
    lengths = _huffman(Counter(symbol for symbol, _ in runs), 7)
    listed = _HEADER_ORDER[: max(3, *map(_HEADER_ORDER.index, lengths)) + 1]
    codes = _codes(lengths)
    return (
        "001"
        + _bits(len(tables[0]) - 257, 5)
        + _bits(len(tables[1]) - 1, 5)
        + _bits(len(listed) - 4, 4)
        + "".join(_bits(lengths.get(symbol, 0), 3) for symbol in listed)
        + "".join(codes[symbol] + extra for symbol, extra in runs)
    )


def _stored(data: bytes, written: int, *, last: bool = False) -> str:
    payload = struct.pack("<HH", len(data), len(data) ^ 0xFFFF) + data
    padding = "0" * (-(written + 3) % 8)
    return _bits(last, 3) + padding + _bits(int.from_bytes(payload, "little"), 8 * len(payload))


def _block(tokens: Sequence[_Token], plain: bytes | None, written: int) -> str:
    coded: list[tuple[int, int, str]] = []  # Which alphabet, the symbol, and its extra bits.
    for value, distance in [*tokens, (_END_OF_BLOCK, 0)]:
        if distance:
            index, extra = _ranged(value, _LENGTH_BASES, _LENGTH_BITS)
            coded.append((0, _END_OF_BLOCK + 1 + index, extra))
            coded.append((1, *_ranged(distance, _DISTANCE_BASES, _DISTANCE_BITS)))
        else:
            coded.append((0, value, ""))
    # The distance alphabet may not be empty, and its stand-in counts towards a block's size.
    counts = [Counter(s for a, s, _ in coded if a == which) or Counter([0]) for which in (0, 1)]
    extra_bits = sum(len(extra) for _, _, extra in coded)

    def size(form: tuple[str, _Lengths, _Lengths]) -> int:
        pairs = zip(counts, form[1:], strict=True)
        body = sum(n * code[symbol] for used, code in pairs for symbol, n in used.items())
        return len(form[0]) + body + extra_bits

    symbols, distances = (_huffman(used, 15) for used in counts)
    fixed = ("010", _FIXED_SYMBOLS, _FIXED_DISTANCES)
    form = min(fixed, (_dynamic_header(symbols, distances), symbols, distances), key=size)
    if plain is not None and len(plain) <= 0xFFFF and 8 * (len(plain) + 5) < size(form):
        return _stored(plain, written)
    codes = [_codes(lengths) for lengths in form[1:]]
    return form[0] + "".join(codes[alphabet][symbol] + extra for alphabet, symbol, extra in coded)


def gzip(data: bytes) -> bytes:
    bits = ""
    for tokens, plain in _blocks(data):
        bits += _block(tokens, plain, len(bits))
    # Terraform and OpenTofu flush and then close, and each writes an empty block.
    bits += _stored(b"", len(bits))
    bits += _stored(b"", len(bits), last=True)
    stream = int(bits[::-1], 2).to_bytes(len(bits) // 8, "little")
    trailer = struct.pack("<II", zlib.crc32(data), len(data) & 0xFFFFFFFF)
    return b"\x1f\x8b\x08\0\0\0\0\0\0\xff" + stream + trailer
