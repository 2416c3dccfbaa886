"""Finding installed fonts for the characters of a figure that matplotlib's own font lacks."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, FontProperties, fontManager
from matplotlib.text import Text

from narrows.errors import InputError

NAMED = 8  # the missing characters that a message shows
REGULAR = 400  # the weight of ordinary text


def _drawn_by(properties: FontProperties, characters: set[str]) -> set[str]:
    """Return the characters that a font has outlines for."""
    try:
        font = font_manager.get_font(fontManager.findfont(properties))
    except (OSError, RuntimeError):  # The file is gone or damaged.
        return set()
    return {c for c in characters if font.scalable and font.get_char_index(ord(c))}


def _weight(entry: FontEntry) -> int:
    return int(font_manager.weight_dict.get(str(entry.weight), entry.weight))


def _installed() -> Iterator[FontEntry]:
    """Yield the face of each installed family that is nearest to regular, sans-serif ones first."""
    known = {entry.fname for entry in fontManager.ttflist}
    # matplotlib caches its list, which so lacks any font that was installed since.
    for file in sorted({*font_manager.findSystemFonts()} - known):
        with suppress(OSError, RuntimeError, NotImplementedError):
            fontManager.addfont(file)
    families: dict[str, FontEntry] = {}
    for entry in sorted(fontManager.ttflist, key=lambda entry: abs(_weight(entry) - REGULAR)):
        # Last Resort has a placeholder for every character.
        if entry.style == "normal" and "lastresort" not in entry.name.lower().replace(" ", ""):
            families.setdefault(entry.name, entry)
    for name in sorted(families, key=lambda name: ("Sans" not in name, name)):
        yield families[name]


def _fallbacks(missing: set[str]) -> list[FontEntry]:
    """Return a few fonts that have all the characters between them, or raise InputError."""
    drawn = {
        entry: _drawn_by(FontProperties(family=[entry.name], weight=entry.weight), missing)
        for entry in _installed()
    }
    chosen = []
    while missing:
        widest = max(drawn, key=lambda entry: len(drawn[entry] & missing))
        if not drawn[widest] & missing:
            raise InputError(
                f"No installed font has the characters {' '.join(sorted(missing)[:NAMED])}, so the "
                "figure would show boxes. Install one that has, such as Noto Sans for that script "
                "(on Debian, fonts-noto-cjk or fonts-noto-core). The report needs none."
            )
        chosen.append(widest)
        missing = missing - drawn[widest]
    return chosen


def _is_not_about_weight(record: logging.LogRecord) -> bool:
    """Many fonts have one weight only, and matplotlib logs each time that it takes that one."""
    return "Failed to find font weight" not in str(record.msg)


def add_fallback_fonts(figure: Figure) -> None:
    """Give the texts of a figure further fonts, if their own lacks some of their characters."""
    texts = figure.findobj(Text)
    characters = {c for text in texts for c in text.get_text() if c.isprintable()}
    missing = characters - _drawn_by(FontProperties(), characters)
    if not missing:
        return
    # The filter stays, since the caller draws the figure later.
    logging.getLogger(font_manager.__name__).addFilter(_is_not_about_weight)
    fallbacks = _fallbacks(missing)
    for text in texts:
        if not missing.isdisjoint(text.get_text()):
            text.set_fontfamily([*text.get_fontfamily(), *(entry.name for entry in fallbacks)])
