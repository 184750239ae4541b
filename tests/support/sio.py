"""A small writer of LCIO files, from the format's description, for the types and faults that no sample has."""

import struct
import zlib


def words(form, *values):
    packed = struct.pack(f">{form}", *values)
    return packed + bytes(-len(packed) % 4)


def text(value):
    return words(f"i{len(value)}s", len(value), value.encode())


def parameters(ints=(), floats=(), strings=()):
    packed = b""
    for form, given in (("i", dict(ints)), ("f", dict(floats)), ("d", {}), ("s", dict(strings))):
        packed += words("i", len(given))
        for key, values in given.items():
            body = b"".join(map(text, values)) if form == "s" else words(f"{len(values)}{form}", *values)
            packed += text(key) + words("i", len(values)) + body
    return packed


def block(name, body):
    rest = words("IHH", 0xDEADBEEF, 2, 22) + text(name) + body
    return words("i", 4 + len(rest)) + rest


def record(name, data, compress):
    stored = zlib.compress(data) if compress else data
    head = words("IIii", 0xABADCAFE, compress, len(stored), len(data)) + text(name)
    return words("i", 4 + len(head)) + head + stored + bytes(-len(stored) % 4)


def collection(kind, objects, bits=(), own=None, sizes=b""):
    flags = sum(1 << bit for bit in bits)
    body = words("I", flags) + (own or parameters()) + sizes + words("i", len(objects)) + b"".join(objects)
    return kind + "_References" * (18 in bits), body


def event(number, collections, own=None, compress=True):
    listing = b"".join(text(name) + text(kind) for name, (kind, _) in collections.items())
    header = words("iiq", 7, number, 123) + text("toy") + words("i", len(collections)) + listing + (own or parameters())
    data = b"".join(block(name, body) for name, (_, body) in collections.items())
    return record("LCEventHeader", block("EventHeader", header), compress) + record("LCEvent", data, compress)
