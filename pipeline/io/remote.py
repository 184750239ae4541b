"""A URL as a file object that makes few requests: ROOT files are read in thousands of small pieces."""

import io
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import batched, groupby

import fsspec

from pipeline.base.errors import InputError
from pipeline.io.locations import Url, before_secrets

type Span = tuple[int, int]  # of bytes, from the first to after the last
type Prefetch = Callable[[Iterable[Span]], None]  # announces what is about to be read

BLOCK_BYTES = 128 * 1024
KEPT_BLOCKS = 512  # twice a batch, if it did not compress at all
_REQUESTS_AT_ONCE = 8


@contextmanager
def _fetching() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f'{error}; the extra "batch" has what http and https need') from None
    except Exception as error:  # each protocol fails in its own way, and most quote the address
        cause = error.__cause__ or error
        said = " ".join(before_secrets(str(cause)).split())[:200].rstrip(",:")
        raise InputError(f"cannot be fetched or read: {said or type(cause).__name__}") from None


class RemoteFile(io.RawIOBase):
    """fsspec's own caches fetch block after block, and so wait for each; `prefetch` asks for many at once."""

    def __init__(self, url: Url) -> None:
        with _fetching():
            self._system, self._path = fsspec.url_to_fs(url.address)
            size = self._system.size(self._path)
        if size is None:
            raise InputError("the server does not tell the file's size")
        self._size: int = size
        self._position, self._limit = 0, KEPT_BLOCKS
        self._blocks: OrderedDict[int, bytes] = OrderedDict()  # the last used comes last

    def _numbers(self, start: int, stop: int) -> range:
        return range(start // BLOCK_BYTES, -(-min(stop, self._size) // BLOCK_BYTES))

    def prefetch(self, spans: Iterable[Span]) -> None:
        """Neighbouring blocks come in one request."""
        wanted = {number for span in spans for number in self._numbers(*span)}
        for number in wanted & self._blocks.keys():
            self._blocks.move_to_end(number)
        runs = groupby(enumerate(sorted(n for n in wanted if n not in self._blocks)), lambda pair: pair[1] - pair[0])
        numbers = ([number for _, number in run] for _, run in runs)
        missing = [(run[0] * BLOCK_BYTES, min((run[-1] + 1) * BLOCK_BYTES, self._size)) for run in numbers]
        for some in batched(missing, _REQUESTS_AT_ONCE, strict=False):
            self._fetch(some)
        while missing and len(self._blocks) > max(self._limit, len(wanted)):
            self._blocks.popitem(last=False)

    def _fetch(self, spans: tuple[Span, ...]) -> None:
        with _fetching():
            starts, stops = map(list, zip(*spans, strict=True))
            try:
                parts = self._system.cat_ranges([self._path] * len(spans), starts, stops, on_error="raise")
            except ValueError as error:
                if "support range requests" not in str(error):
                    raise
                # Such a server would send it all again each time.
                spans, parts, self._limit = ((0, self._size),), [self._system.cat_file(self._path)], self._size
        for (start, stop), part in zip(spans, parts, strict=True):
            if len(part) != stop - start:
                raise InputError(f"cannot be fetched or read: {len(part)} bytes came for {stop - start}")
            for at in range(0, len(part), BLOCK_BYTES):
                self._blocks[(start + at) // BLOCK_BYTES] = part[at : at + BLOCK_BYTES]

    def read(self, size: int = -1) -> bytes:
        start, stop = self._position, self._size if size < 0 else self._position + size
        self.prefetch([(start, stop)])
        blocks = ((number * BLOCK_BYTES, self._blocks[number]) for number in self._numbers(start, stop))
        content = b"".join(block[max(start - first, 0) : stop - first] for first, block in blocks)
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = int(offset) + (0, self._position, self._size)[whence]
        return self._position

    def close(self) -> None:
        self._blocks = OrderedDict()
        super().close()
