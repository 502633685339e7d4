"""The kinds of damage that the limits were chosen on, and the edits of an item that is sent again."""

import html
import io
import re
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

Rng = np.random.Generator

_ACCENTED = str.maketrans("eau'", "éàü’")
_NOTICES = (
    "Please enable JavaScript to view this page.",
    "We use cookies to improve your experience. By continuing you accept our privacy policy.",
    "This content is not available in your region. All rights reserved.",
)
_WRAPPERS = ("<p>{}</p>", '<div class="body"><span>{}</span></div>', "{}<br/>", "<html><body>{}</body></html>")
# Each sentence takes one piece from each line.
_GERMAN = (
    ("Gestern", "Am Montag", "Nach langem Warten", "Trotz aller Zweifel", "Im vergangenen Jahr", "Ohne Grund"),
    ("hat die Regierung", "hat mein Nachbar", "hat der Verein", "hat die Firma", "hat unsere Lehrerin"),
    ("einen neuen Plan", "das alte Haus", "die hohen Preise", "den letzten Flug", "ein gutes Buch", "viele Fragen"),
    ("vorgestellt.", "abgelehnt.", "vergessen.", "gelobt.", "verschoben.", "besprochen."),
)


def opened(content: bytes) -> Image.Image:
    return Image.open(io.BytesIO(content)).convert("RGB")


def as_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def _scaled(image: Image.Image, factor: float) -> Image.Image:
    return image.resize((round(image.width * factor), round(image.height * factor)))


def blur(content: bytes, rng: Rng) -> bytes:
    image = opened(content)
    radius = rng.uniform(1, 2) * max(1, min(image.size) / 180)
    return as_jpeg(image.filter(ImageFilter.GaussianBlur(radius)))


def dark(content: bytes, rng: Rng) -> bytes:
    return as_jpeg(ImageEnhance.Brightness(opened(content)).enhance(rng.uniform(0.1, 0.3)))


def blank(content: bytes, rng: Rng) -> bytes:
    grey = int(rng.choice([0, 128, 255]))
    return as_jpeg(Image.new("RGB", opened(content).size, (grey, grey, grey)))


def noise(content: bytes, rng: Rng) -> bytes:
    pixels = np.asarray(opened(content))
    noisy = pixels + rng.normal(0, rng.uniform(20, 50), pixels.shape)
    return as_jpeg(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)))


def shrunk(content: bytes, rng: Rng) -> bytes:
    return as_jpeg(_scaled(opened(content), rng.uniform(0.25, 0.5)))


def enlarged_again(content: bytes, rng: Rng) -> bytes:
    image = opened(content)
    return as_jpeg(_scaled(image, rng.uniform(0.25, 0.4)).resize(image.size))


def placeholder(content: bytes, rng: Rng) -> bytes:
    image = Image.new("RGB", (96, 96), "lightgrey")
    drawing = ImageDraw.Draw(image)
    drawing.rectangle((20, 12, 76, 60), outline="dimgrey", width=4)
    drawing.text((24, 70), "No image", fill="black")
    return as_jpeg(image.resize(opened(content).size))


def cut(text: str, rng: Rng) -> str:
    return text[: max(4, round(len(text) * rng.uniform(0.2, 0.7)))]


def markup(text: str, rng: Rng) -> str:
    return rng.choice(_WRAPPERS).format(html.escape(text))


def garbled(text: str, rng: Rng) -> str:
    """English has few accents, so a few letters are given one before UTF-8 is read as Windows-1252."""
    start = rng.integers(len(text))
    accented = text[:start] + text[start : start + 25].translate(_ACCENTED) + text[start + 25 :]
    return (accented if accented != text else f"“{text}”").encode().decode("cp1252", errors="replace")


def boilerplate(text: str, rng: Rng) -> str:
    return str(rng.choice(_NOTICES))


def footer(text: str, rng: Rng) -> str:
    return f"{text} {rng.choice(_NOTICES)}"


def language(text: str, rng: Rng) -> str:
    sentences = 1 + len(text) // 60
    return " ".join(rng.choice(pieces) for _ in range(sentences) for pieces in _GERMAN)


def saved_again(content: bytes, rng: Rng) -> bytes:
    return as_jpeg(opened(content), quality=int(rng.integers(50, 90)))


def resized(content: bytes, rng: Rng) -> bytes:
    return as_jpeg(_scaled(opened(content), rng.choice([0.5, 0.75, 1.5, 2])))


def cropped(content: bytes, rng: Rng) -> bytes:
    """It loses 5% of its width and of its height, shared at random between the two sides."""
    image = opened(content)
    lost = np.round(0.05 * np.array(image.size))
    corner = np.round(rng.random(2) * lost)
    return as_jpeg(image.crop((*corner, *(corner + image.size - lost))))


def cropped_all_round(content: bytes, rng: Rng) -> bytes:
    """It loses 5% on each side."""
    image = opened(content)
    corner = np.round(0.05 * np.array(image.size))
    return as_jpeg(image.crop((*corner, *(image.size - corner))))


def other_case(text: str, rng: Rng) -> str:
    return (str.lower, str.upper, str.title)[rng.integers(3)](text)


def other_punctuation(text: str, rng: Rng) -> str:
    return re.sub(r"[^\w\s]", rng.choice(["", " "]), text) + rng.choice(["", "!", "..."])


def other_word(text: str, rng: Rng) -> str:
    words = text.split()
    words[rng.integers(len(words))] = rng.choice(["really", "something", "however", "large", "a"])
    return " ".join(words)


def _by_name(*functions: Callable) -> dict[str, Callable]:
    return {function.__name__.replace("_", " "): function for function in functions}


DAMAGE = {
    "image": _by_name(blur, dark, blank, noise, shrunk, enlarged_again, placeholder),
    "text": _by_name(cut, markup, garbled, boilerplate, footer, language),
}
EDITS = {
    "image": _by_name(saved_again, resized, cropped, cropped_all_round),
    "text": _by_name(other_case, other_punctuation, other_word),
}
