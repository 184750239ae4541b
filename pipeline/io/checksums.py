"""RNTuple's checksums: XXH3, after the stored bytes of a page and at the end of an envelope.

uproot neither writes nor verifies those of pages, and skips those of page lists. It verifies the anchor's itself.
"""

from types import SimpleNamespace
from typing import Any

import xxhash
from uproot.writing import _cascadentuple

from pipeline.io.remote import Prefetch, Span

_SIZE = 8


def _checksum(content: Any) -> bytes:
    return xxhash.xxh3_64_intdigest(content).to_bytes(_SIZE, "little")


def _verify(sealed: Any, what: str) -> None:
    if _checksum(sealed[:-_SIZE]) != bytes(sealed[-_SIZE:]):
        raise ValueError(f"{what} fails its checksum")


class SealedPage(_cascadentuple.NTuple_PageDescription):
    """For writing. A negative number of elements says that a checksum follows the page."""

    def __init__(self, elements: int, locator: Any) -> None:
        self.num_entries, self.locator = -elements, locator


def seal_pages(writable: Any) -> None:
    """Put a checksum after each page that this RNTuple gets from now on."""
    add_blob = writable._cascading.add_rblob

    def add_sealed_blob(sink: Any, content: Any, unpacked_size: int) -> Any:
        # A locator leaves the checksum out, so it does no harm after the envelopes, which pass here too.
        return add_blob(sink, b"".join((content, _checksum(content))), unpacked_size)

    writable._cascading.add_rblob = add_sealed_blob


def page_span(page: Any) -> Span:
    return page.locator.offset, page.locator.offset + page.locator.num_bytes + _SIZE * page.has_checksum


def verify_envelopes(ntuple: Any, name: str, prefetch: Prefetch) -> None:
    """Each before uproot parses it, since a damaged count could take all memory."""
    for part in ("Header", "Footer"):
        offset, stored, size = (ntuple.member(f"f{key}{part}") for key in ("Seek", "NBytes", "Len"))
        chunk, _ = ntuple.read_locator(SimpleNamespace(offset=offset, num_bytes=stored), size)
        _verify(chunk.raw_data, f"the {part.lower()} of '{name}'")
    links = [group.page_list_link for group in ntuple.footer.cluster_group_records]
    prefetch((link.locator.offset, link.locator.offset + link.locator.num_bytes) for link in links)
    for link in links:
        _verify(ntuple.read_locator(link.locator, link.env_uncomp_size)[0].raw_data, f"a page list of '{name}'")


def verify_pages(ntuple: Any, name: str) -> None:
    """Have each page verified when it is read, whether by us or by uproot's `array`."""
    read_page = ntuple.read_page

    def read_verified_page(destination: Any, cluster: int, column: int, number: int, metadata: Any) -> None:
        if (page := ntuple.page_link_list[cluster][column].pages[number]).has_checksum:
            _verify(ntuple.file.source.chunk(*page_span(page)).raw_data, f"a page of '{name}'")
        read_page(destination, cluster, column, number, metadata)

    ntuple.read_page = read_verified_page
