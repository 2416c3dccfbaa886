"""Figures in scripts that matplotlib's own font lacks."""

import io
import warnings
from pathlib import Path

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

import narrows
from narrows.report.figures import rendered

TEXTS = ["银行 汇率"] * 5 + ["天气 下雨"] * 5


def write_font(path, characters):
    """Write a font that draws each character as a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder([*glyphs])
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": path.stem, "styleName": "Medium", "psName": path.stem})
    font.setupOS2(usWeightClass=500)
    font.setupPost()
    font.save(path)


@pytest.fixture
def installed(monkeypatch, tmp_path):
    """The folder of a machine's only fonts, besides matplotlib's own."""
    manager = font_manager.fontManager
    own = [f for f in manager.ttflist if Path(f.fname).is_relative_to(matplotlib.get_data_path())]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [*map(str, tmp_path.iterdir())])
    return tmp_path


@pytest.fixture(scope="module")
def model():
    return narrows.Themes(2, language="chinese", settings={"restarts": 1}).fit(TEXTS)


@pytest.mark.parametrize("what", ["tree", "terms"])
def test_installed_fonts_draw_what_the_usual_one_lacks(installed, model, caplog, what):
    write_font(installed / "Banking.ttf", "银行汇率")
    write_font(installed / "Weather.ttf", "天气下雨")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "(?i).*(glyph|font)")
        figure = model.plot(what)
        figure.savefig(io.BytesIO(), format="png", dpi=50)
        document = rendered(figure, "pdf")
    assert (b"Banking" in document, b"Weather" in document) == (True, True)
    assert "findfont" not in caplog.text


def test_characters_that_no_font_has_are_named(installed, model):
    write_font(installed / "Banking.ttf", "银行汇率")
    with pytest.raises(
        narrows.InputError, match="No installed font has the characters 下 天 气 雨"
    ):
        model.plot()
