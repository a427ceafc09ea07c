"""Maps shaped by runs, on losses whose causes are known."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path as Outline
from scipy.stats import rankdata
from sklearn.neighbors import KNeighborsRegressor

import pipeemb as pe
from pipeemb.atlas import choose_atlas
from pipeemb.atlas.panels import fitting
from pipeemb.trials import Run, Trials

NUMBERS = [
    {"type": "uniform_float", "name": "rate", "lower": 0.001, "upper": 1.0, "log": True},
    {"type": "uniform_int", "name": "depth", "lower": 1, "upper": 40},
    *({"type": "uniform_float", "name": name, "lower": 0.0, "upper": 1.0} for name in "abcd"),
    {"type": "categorical", "name": "kind", "choices": ["x", "y", None]},
]
BRANCHED = """
<pipeline> ::= SVC <C> <gamma> <tol> | KNN <k> <weights> <p> | Majority
<C> ::= LOGFLOAT(0.001, 1000)
<gamma> ::= LOGFLOAT(0.0001, 1)
<tol> ::= LOGFLOAT(0.0001, 1)
<k> ::= RANDINT(1, 99)
<weights> ::= uniform | distance
<p> ::= 1 | 2 | 3
"""


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(fitting, "_REFERENCES", 400)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    path = tmp_path_factory.mktemp("panels") / "numbers.json"
    path.write_text(json.dumps({"hyperparameters": NUMBERS, "conditions": [], "forbiddens": []}))
    return pe.load_space(path)


def two_matter(values):
    return (np.log10(values["rate"]) + 1) ** 2 + values["depth"] / 20


def run(space, loss, count=100, seed=1):
    pipelines, rng = space.sample(count, seed, stratified=True), np.random.default_rng(seed)
    losses = [loss(space.params(pipeline)) + rng.normal(0, 0.05) for pipeline in pipelines]
    ids = [pipeline.id for pipeline in pipelines]
    frame = pd.DataFrame(
        {"run": "r", "step": range(1, len(ids) + 1), "pipeline_id": ids, "status": "ok", "loss": losses}
    )
    return Trials(space, [Run("r", space)], pipelines, frame, pd.DataFrame())


def explained(points, losses):
    ranks = rankdata(losses)
    return 1 - ((KNeighborsRegressor(10).fit(points, ranks).predict(None) - ranks) ** 2).mean() / ranks.var()


def on_unseen(atlas, loss):
    unseen = atlas.space.sample(600, seed=99)
    return explained(atlas.place(unseen), [loss(atlas.space.params(pipeline)) for pipeline in unseen])


def test_the_axes_are_what_matters_and_their_ticks_stand_at_their_values(space):
    atlas = choose_atlas(run(space, two_matter))
    x, y = atlas.regions[0].axes
    assert (atlas.layout, atlas.kind, x.label, y.label) == ("behaviour", "panels", "rate", "depth")
    assert [text for _, text in x.ticks] == ["0.001", "0.01", "0.1", "1"]
    usual = space.to_config(space.default)
    for at, text in x.ticks:
        assert atlas.place([space.from_config(usual | {"rate": float(text)})])[0, 0] == pytest.approx(
            at, abs=1e-6
        )
    for at, text in y.ticks:
        assert atlas.place([space.from_config(usual | {"depth": int(text)})])[0, 1] == pytest.approx(
            at, abs=1 / 80
        )
    assert atlas.views == [atlas]
    assert 0.7 < atlas.quality.share < on_unseen(atlas, two_matter)
    assert f"{atlas.quality.share:.2f}" in atlas.small_print and "cross-validated" in atlas.small_print


def test_a_pair_that_matters_only_together_is_found(space):
    atlas = choose_atlas(run(space, lambda values: 8 * (values["b"] - 0.5) * (values["d"] - 0.5)))
    assert {axis.label for axis in atlas.regions[0].axes} == {"b", "d"}


def test_where_four_matter_the_axes_are_the_two_that_the_summary_puts_first(space):
    def loss(values):
        return 1.3 * values["a"] + values["b"] - values["c"] + 0.6 * (values["kind"] is None)

    explorer = pe.explore(run(space, loss))
    labels = [axis.label for axis in explorer.atlas.regions[0].axes]
    assert labels == list(explorer.summary.importance.index[:2]) and labels[0] == "a"
    _, further = explorer.atlas.views
    assert [axis.label for axis in further.regions[0].axes] == ["a", explorer.summary.importance.index[2]]


def test_the_user_names_the_axes_however_few_the_trials_and_they_are_stored(space, tmp_path):
    trials = run(space, two_matter, count=5)
    pe.explore(trials, axes="kind, A,rate").atlas.save(tmp_path / "atlas")
    first, further = pe.explore(trials, atlas=tmp_path / "atlas").atlas.views
    assert [axis.label for view in (first, further) for axis in view.regions[0].axes] == [
        "kind",
        "a",
        "kind",
        "rate",
    ]
    assert "asked for" in first.small_print and "mattered" not in first.small_print
    rates = [space.params(each)["rate"] for each in trials.pipelines.values()]
    assert further.place(trials.pipelines.values())[:, 1] == pytest.approx(np.log10(rates) / 3 + 1, abs=1e-6)
    for axes, cause in (
        ("rate", "two parameters"),
        ("rate,dept", "'depth'"),
        (["a", "a"], "twice"),
        (3, "axes"),
    ):
        with pytest.raises(pe.PipeembError, match=cause):
            pe.explore(trials, axes=axes)
    with pytest.raises(pe.PipeembError, match="own directions"):
        pe.explore(trials, axes="a,b", atlas=first)


def test_stored_panels_keep_their_further_panel_and_mixed_axes_are_still_drawn():
    formats = Path(__file__).parents[1] / "formats"
    atlas = pe.load_atlas(formats / "atlas-3-panels.safetensors")
    pipeline = atlas.space.from_config({"a": 0.5, "b": 0.25, "c": 0.75})
    assert np.allclose([view.place([pipeline])[0] for view in atlas.views], [[2 / 3, 0.25], [2 / 3, 0.75]])
    older = pe.load_atlas(formats / "atlas-2-panels.safetensors")
    labels = {text.get_text().replace("\n", " ") for text in pe.plot.space(older).texts}
    assert older.views == [older] and any(label.startswith("typical") for label in labels)


def test_each_branch_has_its_own_panel_and_axes(tmp_path):
    def loss(values):
        return (
            values["KNN.k"] / 50 + 1 if "KNN.k" in values else abs(np.log10(values.get("SVC.tol", 1e9))) / 4
        )

    (tmp_path / "branched.bnf").write_text(BRANCHED)
    space = pe.load_space(tmp_path / "branched.bnf")
    atlas = choose_atlas(run(space, loss))
    assert [(region.name, region.axes[0] and region.axes[0].label) for region in atlas.regions] == [
        ("SVC", "SVC.tol"),
        ("KNN", "KNN.k"),
        ("Majority", None),
    ]
    pipelines = space.sample(200, seed=5, stratified=True)
    for region in atlas.regions:
        inside = Outline(region.outline).contains_points(atlas.place(pipelines), radius=1e-5)
        assert inside.tolist() == [pipeline.predictor == region.name for pipeline in pipelines]
    assert atlas.quality.share > atlas.quality.controls["the panel alone"]

    (tmp_path / "more.bnf").write_text(BRANCHED.replace("| Majority", "| Majority | Ridge <C>"))
    more = atlas.covering(pe.load_space(tmp_path / "more.bnf"))
    assert np.array_equal(more.place(pipelines), atlas.place(pipelines))
    assert more.regions[-1].name == "Ridge" and more.regions[-1].axes[0].label == "Ridge.C"


@pytest.mark.parametrize("count", [1, 12])
def test_too_few_trials_get_plain_axes_that_claim_nothing(space, caplog, tmp_path, count):
    choose_atlas(run(space, two_matter, count=count)).save(tmp_path / "atlas")
    atlas = pe.load_atlas(tmp_path / "atlas")
    assert "too few to shape a map" in caplog.text and "plain axes" in caplog.text
    assert all(axis.label in space.parameters for axis in atlas.regions[0].axes) and atlas.views == [atlas]
    assert "need not be those that matter" in atlas.small_print and "mattered" not in atlas.small_print
    assert atlas.quality.share is None


def test_noise_gets_the_same_plain_axes_whatever_it_happens_to_show(space, caplog):
    drawn = [choose_atlas(run(space, lambda _: 0, seed=seed)) for seed in range(10)]
    plain = [atlas.regions[0].axes for atlas in drawn if "mattered" not in atlas.small_print]
    assert len(plain) >= 9 and plain.count(plain[0]) >= 9 and "no pattern" in caplog.text


def test_a_narrowed_or_widened_run_lands_on_the_same_map(space, tmp_path):
    first = run(space, two_matter)
    choose_atlas(first).save(tmp_path / "atlas")
    atlas, tried = pe.load_atlas(tmp_path / "atlas"), list(first.pipelines.values())
    assert np.array_equal(atlas.place(tried), choose_atlas(first).place(tried))
    assert atlas.covering(space.narrow({"depth": (5, 10)})) is atlas

    later = space.narrow({"depth": (5, 10)}).widen({"rate": (0.001, 100)})
    wider = atlas.covering(later)
    assert np.array_equal(wider.place(tried), atlas.place(tried))
    beyond = [later.from_config(later.to_config(later.default) | {"rate": rate}) for rate in (1, 3, 10, 99)]
    points = wider.place(beyond)
    assert (np.diff(points[:, 0]) > 0.03).all() and Outline(wider.regions[0].outline).contains_points(
        points
    ).all()
    assert "10" in [text for _, text in wider.regions[0].axes[0].ticks]
    with pytest.raises(pe.PipeembError, match="different space"):
        atlas.covering(pe.load_space("classic"))


@pytest.mark.parametrize(("table", "tasks", "least"), [("xgboost", 10, 0.35), ("random-forest", 10, 0.70)])
def test_a_hundred_real_trials_explain_rows_that_the_map_never_saw(shared, tmp_path, table, tasks, least):
    """By all that the figure shows: the first panel's axes, and the further panel's where there is one."""
    rows, shares = pd.read_csv(shared / "tables" / f"{table}.csv.gz"), []
    for _, own in list(rows.groupby("task"))[:tasks]:
        own[:400].drop(columns="task").to_csv(tmp_path / "run.csv", index=False)
        every = pe.read_trials(tmp_path / "run.csv")
        pipelines, losses = list(map(every.pipeline, every.frame["pipeline_id"])), every.frame["loss"]
        first = Trials(every.space, every.runs.values(), pipelines[:100], every.frame[:100], pd.DataFrame())
        if (atlas := choose_atlas(first)).projection.plain:
            shares.append(0)
            continue
        x, y, *further = np.hstack([view.place(pipelines[100:]) for view in atlas.views]).T
        shares.append(explained(np.column_stack([x, y, *further[1:]]), losses[100:]))
    assert np.mean(shares) >= least


def test_shaping_a_map_loads_no_heavy_library(shared):
    script = f"""
import sys, pipeemb as pe
from pipeemb.atlas import choose_atlas
atlas = choose_atlas(pe.read_trials({str(shared / "runs" / "optuna-one-model.db")!r}))
x, y = atlas.regions[0].axes
print(x.label, len(y.parameters), atlas.quality.share > 0.7, {{"umap", "numba", "torch"}} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "learning_rate 1 True set()"
