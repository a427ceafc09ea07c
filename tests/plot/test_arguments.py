"""What every public figure does: refuse wrong arguments, and find a font for users' text."""

import inspect
import warnings

import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

import pipeemb as pe
from pipeemb.trials import Run


@pytest.mark.parametrize("name", pe.plot.__all__)
def test_every_figure_refuses_a_wrong_kind_of_argument(name):
    function = getattr(pe.plot, name)
    needed = [each for each in inspect.signature(function).parameters.values() if each.default is each.empty]
    with pytest.raises(pe.PipeembError, match=f"`{needed[0].name}` of pe.plot.{name} must be"):
        function(*[3j] * len(needed))


def test_the_usual_mistakes_name_their_remedy(atlas, two_strategies):
    for mistake, remedy in [
        (lambda: pe.plot.journeys(two_strategies), r"journeys\(atlas, trials\)"),
        (lambda: pe.plot.comparison(two_strategies), "missing a required argument"),
        (lambda: pe.plot.comparison("classic", two_strategies), "load_atlas"),
        (lambda: pe.plot.comparison(atlas, two_strategies, width="wide"), "a number"),
        (lambda: pe.plot.culled(atlas, ["KNN"]), "restrict"),
        (lambda: pe.plot.pairs(atlas, pd.DataFrame({"a": [1]})), "example_pairs"),
        (lambda: pe.plot.learning_curves("classic"), "load_encoder"),
    ]:
        with pytest.raises(pe.PipeembError, match=remedy):
            mistake()


def font_with(characters, path):
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0)), pen.lineTo((500, 800)), pen.lineTo((900, 0)), pen.closePath()
    builder, glyph = FontBuilder(1000), pen.glyph()
    builder.setupGlyphOrder([".notdef", "peak"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "peak"))
    builder.setupGlyf({".notdef": glyph, "peak": glyph})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "peak": (1000, 100)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Peaks", "styleName": "Regular", "psName": "Peaks"})
    builder.setupOS2(), builder.setupPost(), builder.save(path)
    return str(path)


@pytest.mark.parametrize(("name", "installed"), [("数据ひ", True), ("試験", False)])
def test_chinese_and_japanese_use_an_installed_font_or_say_once_that_there_is_none(
    name, installed, classic, searches, tmp_path, monkeypatch, caplog
):
    font = font_with("数据ひ", tmp_path / "peaks.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [font])
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    with warnings.catch_warnings(action="error"):
        ax = pe.plot.best_so_far(searches(classic, [Run(name, classic, metric=name)], 3))
        pe.plot.save(ax, tmp_path / "curves.pdf")
    assert (b"Peaks" in (tmp_path / "curves.pdf").read_bytes()) == installed
    assert [message[:21] for message in caplog.messages] == ["No installed font has"] * (not installed)
