"""`pe.compare`, and the folders that commands share."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.data.imbalance import note_imbalance
from pipeemb.output import Output, locked

QUICK = {"space": "classic", "strategies": ["avatar", "guided"], "trials": 3, "folds": 2}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "results"
    result = pe.compare("iris", **QUICK)
    result.save(folder)
    return result, folder


def test_what_is_saved_is_what_was_returned(saved):
    result, folder = saved
    stored, written = pe.read_trials(folder), pd.read_csv(folder / "summary.csv")
    pd.testing.assert_frame_equal(stored.to_frame(), result.trials.to_frame())
    assert len(stored) == 6 and [run.optimiser for run in stored.runs.values()] == ["forest", "guided"]
    assert list(written) == list(result.summary)
    assert result.trials.best.loss == pytest.approx(written["cv_loss"].min())
    assert result.trials.best.test_loss == pytest.approx(written["test_loss"][written["cv_loss"].argmin()])
    assert str(result.verdict) in result._repr_html_()


def test_a_rare_class_gets_the_error_rate_to_beat(caplog):
    table = pd.DataFrame({"x": [n**0.5 for n in range(80)], "y": ["no"] * 72 + ["yes"] * 8})
    pe.compare(table, "classic", "avatar", trials=1, folds=2)
    assert "always answering 'no' has an error rate of 0.1000 on the training rows and 0.1000" in caplog.text
    caplog.clear()
    note_imbalance(pe.read_dataset(table), "roc_auc", 0.25, 0)
    note_imbalance(pe.read_dataset("iris"), "error", 0.25, 0)
    assert "always answering" not in caplog.text


def test_a_search_leaves_a_comparisons_files_alone(saved, tmp_path):
    folder = shutil.copytree(saved[1], tmp_path / "copy")
    source = (folder / "best_pipeline.py").read_text()
    with pytest.raises(pe.PipeembError, match=r"different settings \(avatar, guided\)"):
        pe.search("classic", "iris", 1, folds=2, out=folder)
    assert (folder / "best_pipeline.py").read_text() == source
    assert list(pe.read_trials(folder).runs) == ["avatar", "guided"]


def test_saving_replaces_no_other_results(saved, tmp_path):
    result, _ = saved
    (tmp_path / "map.png").write_text("mine")
    with pytest.raises(pe.PipeembError, match=r"map\.png of another command"):
        result.save(tmp_path)
    shutil.copy(Path(__file__).parents[1] / "formats/trials-v1.sqlite", tmp_path / "trials.sqlite")
    with pytest.raises(pe.PipeembError, match="other results, which would be lost"):
        result.save(tmp_path)
    assert (tmp_path / "map.png").read_text() == "mine" and len(pe.read_trials(tmp_path)) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": 3}, "data|Data"),
        ({"space": 3}, "space|run"),
        ({"trials": "3"}, "whole number"),
        ({"seeds": [0, 1]}, "seeds must be a whole number, not a list"),
        ({"seeds": 0}, "at least 1"),
        ({"seconds": "1"}, "seconds must be a number"),
        ({"folds": 2.5}, "folds must be a whole number"),
        ({"fold": 2}, "Did you mean 'folds'"),
        ({"strategies": [3]}, "strategy must be text"),
        ({"knowledge": 3}, "no knowledge"),
        ({"optimiser": "guided"}, "ask for the strategy guided"),
        ({"layout": "behavior"}, "Did you mean 'behaviour'"),
        ({"out": 3}, "out must be text or a path"),
    ],
)
def test_a_wrong_argument_is_refused_in_our_words(arguments, message):
    with pytest.raises(pe.PipeembError, match=message):
        pe.compare(**{"data": "iris"} | QUICK | arguments)


def test_a_folder_has_one_writer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = Output("draw", ["map.png"], {"size": 1})
    with output.claim(None) as first:
        with output.claim(None) as second:
            assert second != first
        with pytest.raises(pe.PipeembError, match="Another pipeemb is writing"), locked(first):
            pass
    with output.claim(None) as again:
        assert again == first
