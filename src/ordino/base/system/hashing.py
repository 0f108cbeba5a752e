"""The SHA-256 of a large file, worked out on a second core while it is read or unpacked."""

import hashlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO

_BLOCK_SIZE = 4 << 20


def sha256_of(stream: IO[bytes], take: Callable[[bytes], object] = len) -> str:
    """Each block is also given to `take`."""
    take(first := stream.read(_BLOCK_SIZE))
    digest = hashlib.sha256(first)
    with ThreadPoolExecutor(1) as helper:
        hashing: Future[None] | None = None
        while block := stream.read(_BLOCK_SIZE):
            if hashing:
                hashing.result()
            hashing = helper.submit(digest.update, block)
            take(block)
    return digest.hexdigest()
