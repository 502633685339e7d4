"""Kinds of damage to single images and texts, chosen without sight of the detectors that they test."""

import io
import re
import string
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_STOCK_MARKS = ("SAMPLE", "PREVIEW", "PROOF", "STOCK")
_OCR_MISREADS = {
    "rn": "m",
    "cl": "d",
    "m": "rn",
    "d": "cl",
    "w": "vv",
    "h": "b",
    "e": "c",
    "a": "o",
    "o": "0",
    "l": "1",
    "i": "l",
    "s": "5",
    "t": "f",
    "n": "ri",
    "u": "ii",
    "I": "|",
    "O": "0",
    "S": "5",
    "B": "8",
    "E": "F",
}


def _decode(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data)).convert("RGB")


def _encode(image: Image.Image, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _partial_download(data: bytes, rng: np.random.Generator) -> bytes:
    pixels = np.array(_decode(data))
    # A JPEG decoder stops at a block boundary and leaves the rest mid-grey.
    block = 16 if min(pixels.shape[:2]) >= 64 else 8
    row = int(pixels.shape[0] * rng.uniform(0.3, 0.7)) // block * block
    column = int(rng.integers(pixels.shape[1])) // block * block
    pixels[row : row + block, column:] = 128
    pixels[row + block :] = 128
    return _encode(Image.fromarray(pixels))


def _overcompressed(data: bytes, rng: np.random.Generator) -> bytes:
    crushed = _encode(_decode(data), quality=int(rng.integers(3, 9)))
    # A later export hides the low quality setting but keeps its artefacts.
    return _encode(_decode(crushed))


def _overexposed(data: bytes, rng: np.random.Generator) -> bytes:
    pixels = np.asarray(_decode(data), dtype=np.float64)
    # The gain follows the picture, so that dark scenes burn out too.
    white = max(float(np.quantile(pixels.mean(axis=2), rng.uniform(0.3, 0.5))), 16.0)
    gain = max(255 / white, 1.8)
    return _encode(Image.fromarray(np.clip(pixels * gain + 20, 0, 255).astype(np.uint8)))


def _watermarked(data: bytes, rng: np.random.Generator) -> bytes:
    image = _decode(data)
    mark = _STOCK_MARKS[rng.integers(len(_STOCK_MARKS))]
    size = max(9, int(min(image.size) * rng.uniform(0.1, 0.18)))
    font = ImageFont.load_default(size)
    # The layer is oversized so that it still covers the corners once rotated.
    side = 2 * max(image.size)
    layer = Image.new("L", (side, side))
    draw = ImageDraw.Draw(layer)
    opacity = int(rng.integers(140, 200))
    step = int(font.getlength(mark)) + size
    for line, y in enumerate(range(0, side, 2 * size)):
        for x in range(-(line % 2) * step // 2, side, step):
            draw.text((x, y), mark, fill=opacity, font=font, stroke_width=size // 24)
    left = (side - image.width) // 2
    top = (side - image.height) // 2
    layer = layer.rotate(rng.uniform(15, 40), Image.Resampling.BICUBIC)
    mask = layer.crop((left, top, left + image.width, top + image.height))
    ink = "white" if np.asarray(image).mean() < 170 else "black"
    image.paste(ink, mask=mask)
    return _encode(image)


def _wrong_row_stride(data: bytes, rng: np.random.Generator) -> bytes:
    pixels = np.asarray(_decode(data))
    height, width, _ = pixels.shape
    padded = np.pad(pixels, ((0, 0), (0, int(rng.integers(1, 4))), (0, 0)))
    return _encode(Image.fromarray(padded.reshape(-1, 3)[: height * width].reshape(height, width, 3)))


def _inverted_colours(data: bytes, rng: np.random.Generator) -> bytes:
    return _encode(Image.fromarray(255 - np.asarray(_decode(data))))


def _ocr_errors(text: str, rng: np.random.Generator) -> str:
    matches = list(re.finditer("|".join(_OCR_MISREADS), text))
    count = min(len(matches), max(3, round(len(matches) * rng.uniform(0.12, 0.25))))
    # Working from the end keeps the earlier offsets valid.
    for index in sorted(rng.permutation(len(matches))[:count], reverse=True):
        match = matches[index]
        text = text[: match.start()] + _OCR_MISREADS[match.group()] + text[match.end() :]
    return text


def _lost_spaces(text: str, rng: np.random.Generator) -> str:
    words = text.split()
    gaps = max(len(words) - 1, 0)
    kept = set(rng.permutation(gaps)[: int(gaps * rng.uniform(0, 0.35))].tolist())
    return "".join(word + " " if index in kept else word for index, word in enumerate(words))


def _looping_phrase(text: str, rng: np.random.Generator) -> str:
    words = text.split()
    end = int(rng.integers(len(words) // 2, len(words) + 1))
    phrase = words[:end][-int(rng.integers(2, 6)) :]
    repeats = max(int(rng.integers(4, 9)), len(words) // 12)
    return " ".join(words[:end] + phrase * repeats + words[end:])


def _interleaved_columns(text: str, rng: np.random.Generator) -> str:
    words = text.split()
    width = max(1, min(int(rng.integers(3, 7)), len(words) // 6))
    lines = [words[start : start + width] for start in range(0, len(words), width)]
    rows = (len(lines) + 1) // 2
    order = sorted(range(len(lines)), key=lambda index: index % rows)
    return " ".join(word for index in order for word in lines[index])


def _overredacted(text: str, rng: np.random.Generator) -> str:
    words = text.split()
    masks = (("[REDACTED]",), ("XXXX",), ("****",), ("[NAME]", "[LOCATION]", "[ORG]", "[DATE]"))[rng.integers(4)]
    count = max(2, round(len(words) * rng.uniform(0.2, 0.4)))
    # Scrubbers mistake content words for names far more often than short function words.
    order = sorted(rng.permutation(len(words)).tolist(), key=lambda index: len(words[index]) < 4)
    for index in order[:count]:
        punctuation = words[index][len(words[index].rstrip(string.punctuation)) :]
        words[index] = masks[rng.integers(len(masks))] + punctuation
    return " ".join(words)


def _spilled_csv_fields(text: str, rng: np.random.Generator) -> str:
    row = int(rng.integers(1_000, 900_000))
    date = np.datetime64("2022-01-01T00:00:00") + np.timedelta64(int(rng.integers(90_000_000)), "s")
    worker = rng.bytes(6).hex()
    quoted = text.replace('"', '""')
    return f'{row},"{quoted}",{date}Z,{worker},{rng.uniform(0.5, 1):.4f},en,NULL,,approved\r\n{row + 1},"'


IMAGE_DAMAGE: dict[str, Callable[[bytes, np.random.Generator], bytes]] = {
    "partial_download": _partial_download,
    "overcompressed": _overcompressed,
    "overexposed": _overexposed,
    "watermarked": _watermarked,
    "wrong_row_stride": _wrong_row_stride,
    "inverted_colours": _inverted_colours,
}

TEXT_DAMAGE: dict[str, Callable[[str, np.random.Generator], str]] = {
    "ocr_errors": _ocr_errors,
    "lost_spaces": _lost_spaces,
    "looping_phrase": _looping_phrase,
    "interleaved_columns": _interleaved_columns,
    "overredacted": _overredacted,
    "spilled_csv_fields": _spilled_csv_fields,
}
