"""Fonts for users' text that the usual one cannot draw, such as Chinese or Japanese."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.text import Text

from pipeemb.progress import note


@contextmanager
def quiet_glyphs() -> Iterator[None]:
    """Matplotlib warns for each missing character at each drawing. `use_fonts` says it once."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def use_fonts(drawing: Artist) -> None:
    """Give each text that needs it a second font, from those installed."""
    texts = [text for text in drawing.findobj(Text) if not text.get_text().isascii()]
    lacking = {text: missing for text in texts if (missing := _missing(text))}
    if lacking and (font := _font_for(frozenset().union(*lacking.values()))):
        for text in lacking:
            text.set(fontfamily=[*text.get_fontfamily(), font.name], weight=font.weight, style="normal")


def _missing(text: Text) -> set[str]:
    missing = {character for character in text.get_text() if character.isprintable()}
    for family in text.get_fontfamily():
        missing -= _held(font_manager.findfont(font_manager.FontProperties(family=[family])), missing)
    return missing


def _held(path: str, characters: set[str] | frozenset[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {character for character in characters if font.get_char_index(ord(character))}


@cache
def _font_for(characters: frozenset[str]) -> font_manager.FontEntry | None:
    """The plainest of the fonts that hold most of these characters."""
    fonts: list[tuple[set[str], font_manager.FontEntry]] = []
    for path in sorted(font_manager.findSystemFonts()):  # matplotlib's own list misses those installed since
        with suppress(OSError, RuntimeError):  # it cannot open every kind of font
            if (held := _held(path, characters)) and "lastresort" not in path.lower():
                fonts.append((held, font_manager.ttfFontProperty(font_manager.get_font(path))))
    held, best = min(
        fonts,
        key=lambda font: (-len(font[0]), "Serif" in font[1].name, font[1].weight != 400),
        default=(set(), None),
    )
    if lost := "".join(sorted(characters - held)[:8]):
        note(f"No installed font has {lost}, so boxes are drawn. Install one, such as Noto Sans CJK.")
    if best:
        font_manager.fontManager.addfont(best.fname)
    return best
