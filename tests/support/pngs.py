"""Writes one-channel PNGs with every choice that the format leaves to an encoder, damages them, and counts them."""

import io
import struct
import zlib
from dataclasses import dataclass

import numpy as np
from classadapt.core.readers.masks import MAX_PIXELS, describe, describe_counted, describe_decoded

GREY, PALETTE = 0, 3
KINDS = [(GREY, depth) for depth in (1, 2, 4, 8, 16)] + [(PALETTE, depth) for depth in (1, 2, 4, 8)]
FILTERS = NONE, SUB, UP, AVERAGE, PAETH = range(5)
TEXTURES = ("flat", "boxes", "slopes", "specks", "a band of noise", "few-valued noise", "noise")
OTHER_CHUNKS = [
    (b"gAMA", struct.pack(">I", 45455)),
    (b"sRGB", b"\0"),
    (b"tRNS", b"\0\1"),
    (b"pHYs", bytes(9)),
    (b"tEXt", b"Software\0a labelling tool"),
    (b"prVt", b""),
]


def texture(rng, name, width, height, depth):
    values = rng.integers(1 << depth, size=5)
    rows, columns = np.indices((height, width))
    pixels = np.full((height, width), values[0])
    if name == "noise":
        return rng.integers(1 << depth, size=pixels.shape)
    if name == "a band of noise":
        return np.where(abs(rows - rng.integers(height)) < height / 3, rng.choice(values, pixels.shape), pixels)
    if name == "few-valued noise":
        return rng.choice(values, pixels.shape)
    for value in values[1:] if name != "flat" else ():
        x, y = rng.integers(width), rng.integers(height)
        if name == "boxes":
            pixels[y : y + rng.integers(height) + 1, x : x + rng.integers(width) + 1] = value
        elif name == "slopes":
            pixels[columns - x > rng.normal(0, 4) * (rows - y)] = value
        else:
            pixels[y, x] = value
    return pixels


def packed(rng, pixels, depth):
    """The rows as bytes. The bits that fill a row's last byte are random, as the format allows."""
    if depth >= 8:
        return pixels.astype(f">u{depth // 8}").view(np.uint8)
    bits = np.unpackbits(pixels.astype(np.uint8)[..., None], axis=2)[..., -depth:].reshape(len(pixels), -1)
    return np.packbits(np.hstack([bits, rng.integers(2, size=(len(bits), -bits.shape[1] % 8))]), axis=1)


def filtered(rows, filters, step):
    framed = np.pad(rows.astype(int), ((1, 0), (step, 0)))
    left, up, corner = framed[1:, :-step], framed[:-1, step:], framed[:-1, :-step]
    paeth = np.choose(np.abs(left + up - corner - np.array([left, up, corner])).argmin(0), [left, up, corner])
    predicted = np.choose(filters[:, None], [0, left, up, (left + up) // 2, paeth])
    return np.hstack([filters[:, None], rows - predicted]).astype(np.uint8).tobytes()


@dataclass
class Png:
    width: int
    height: int
    depth: int
    colour_type: int
    lines: bytes
    before: list
    after: list
    chunk_sizes: list
    level: int = 1

    def chunks(self):
        compressed, pieces = zlib.compress(self.lines, self.level), []
        for size in self.chunk_sizes:
            pieces.append((b"IDAT", compressed[:size]))
            compressed = compressed[size:]
        header = struct.pack(">IIBB3x", self.width, self.height, self.depth, self.colour_type)
        return [(b"IHDR", header), *self.before, *pieces, (b"IDAT", compressed), *self.after, (b"IEND", b"")]

    def __bytes__(self):
        return file_of(self.chunks())


def file_of(chunks):
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data)) for kind, data in chunks
    )


def some(rng, options):
    return [option for option in options if rng.random() < 0.2]


def random_png(rng, kind=None, size=None, filters=FILTERS, look=None):
    """Whatever is not given is drawn."""
    colour_type, depth = kind or KINDS[rng.integers(len(KINDS))]
    width, height = size or (
        int(rng.integers(1, rng.choice([20, 200, 1500]))),
        int(rng.integers(1, rng.choice([12, 12, 80]))),
    )
    pixels = texture(rng, look or rng.choice(TEXTURES), width, height, depth)
    lines = filtered(packed(rng, pixels, depth), rng.choice(filters, height), 1 + (depth == 16))
    entries = rng.choice([1 << depth, rng.integers(1 << depth) + 1])
    palettes = [rng.bytes(3 * min(entries, 256)), bytes(level // 3 for level in range(3 * min(entries, 256)))]
    before = [(b"PLTE", palettes[rng.integers(2)])] * (colour_type == PALETTE) + some(rng, OTHER_CHUNKS)
    chunk_sizes = rng.choice([0, 1, 7, 100], rng.choice([0, 0, 5, 40])).tolist()
    after = some(rng, OTHER_CHUNKS[-2:])
    return Png(width, height, depth, colour_type, lines, before, after, chunk_sizes, int(rng.choice([0, 1, 6])))


def spoilt(rng, content):
    """The bytes with one changed, some cut or some added."""
    at, way = int(rng.integers(len(content) + 1)), rng.integers(4)
    tails = [rng.bytes(1) + content[at + 1 :], b"", content[at + 3 :], rng.bytes(rng.integers(1, 9)) + content[at:]]
    return content[:at] + tails[way]


def damaged_png(rng):
    """Mostly under sound checksums, so that the damage gets past them."""
    png, way = random_png(rng), rng.integers(7)
    if way == 0:
        return spoilt(rng, bytes(png))
    if way == 1:
        png.lines = spoilt(rng, png.lines)
    elif way == 2:
        png.width, png.height = (
            int(rng.choice([side, side - 1, side + 1, 0, 2**31])) for side in (png.width, png.height)
        )
    elif way == 3:
        png.depth, png.colour_type = rng.choice([0, 1, 2, 3, 4, 8, 16, 32]), rng.integers(7)
    chunks = png.chunks()
    at = rng.integers(len(chunks))
    if way == 4:
        chunks[at] = chunks[at][0], spoilt(rng, chunks[at][1])
    elif way == 5:
        chunks.insert(rng.integers(len(chunks)), chunks[at] if rng.integers(2) else chunks.pop(at))
    elif way == 6:
        odd = [*OTHER_CHUNKS, (b"tEXt", b"interlace\0yes"), (b"zTXt", b"a\0\1"), (b"gAMA", b""), (b"????", b"")]
        chunks.insert(at, odd[rng.integers(len(odd))])
    return file_of(chunks)


def by_compiled_part(content, describer=describe):
    from classadapt.core.readers.png_counts import count_png

    return describe_counted(describer, count_png(io.BytesIO(content), MAX_PIXELS))


def by_pillow(content, describer=describe):
    return describe_decoded(describer, io.BytesIO(content))
