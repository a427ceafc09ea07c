"""Every draw from every export is one that the user's own space could have made, with the same types."""

import json
import os
import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import optuna
import pandas as pd
import pytest
from ConfigSpace import ConfigurationSpace
from sklearn.model_selection import GridSearchCV, ParameterSampler, RandomizedSearchCV

import pipeemb as pe
from pipeemb.explorer.narrowing import narrowing
from pipeemb.space.choices import describe, plain
from pipeemb.space.exports import optuna_code, sklearn_code, space_files
from tests.space.user_spaces import Anything, Judge, could_draw, dicts_of, objective_of

pytestmark = pytest.mark.filterwarnings("ignore:Choices for a categorical", "ignore:The total space")
optuna.logging.set_verbosity(optuna.logging.ERROR)

SEEDS = range(int(os.environ.get("PIPEEMB_SEEDS", "6")))
DRAWS = 25
SCRIPT = Path(pe.__file__).parent / "explorer/web/narrowing.js"


def module(code):
    names = {}
    exec(code, names)
    return names


def study_of(draw, trials, seed=0, **options):
    rng, study = (
        random.Random(seed),
        optuna.create_study(sampler=optuna.samplers.RandomSampler(seed), **options),
    )
    study.optimize(lambda trial: [draw(trial), rng.random()][1], n_trials=trials)
    return study


def by_optuna(suggest, draws=DRAWS):
    found = []
    study_of(lambda trial: found.append(suggest(trial)), draws)
    assert len(found) > 0.8 * draws, "too many trials were pruned"
    return found


def by_sklearn(code, draws=DRAWS):
    drawn = ParameterSampler(module(code)["distributions"](), draws, random_state=0)
    return [
        {name: v.item() if isinstance(v, np.generic) else v for name, v in each.items()} for each in drawn
    ]


def by_configspace(text):
    """As the file lists them, since ConfigSpace makes floats of the counts that it finds among floats."""
    items = {item["name"]: item for item in json.loads(text)["hyperparameters"]}
    space = ConfigurationSpace.from_serialized_dict(json.loads(text))
    space.seed(0)

    def as_listed(name, value):
        listed = plain(items[name].get("choices", items[name].get("sequence", ())))
        return next((each for each in listed if each == plain(value)), plain(value))

    return [
        {name: as_listed(name, v) for name, v in each.items()} for each in space.sample_configuration(DRAWS)
    ]


def exports_of(space):
    files = space_files("space", space)  # with very many branches, none is for scikit-learn
    return {
        "suggest": by_optuna(space.suggest),
        "Optuna": by_optuna(module(files["space_optuna.py"])["suggest"]),
        "scikit-learn": by_sklearn(files["space_sklearn.py"]) if "space_sklearn.py" in files else [],
        "ConfigSpace": by_configspace(files["space.json"]),
    }


def pages_of(trials, selections):
    """What the page's own script writes for each selection of pipelines."""
    node = shutil.which("node") or pytest.skip("needs node on PATH")
    points = {key: point for point, key in enumerate(trials.pipelines)}
    source = json.dumps(narrowing(trials, SimpleNamespace(point_of=points)), allow_nan=False)
    members = [[points[key] for key in selection] for selection in selections]
    script = SCRIPT.read_text(encoding="utf-8").replace('import { unpack } from "./unpack.js";', "")
    script += f"console.log(JSON.stringify({members}.map((each) => narrowedTexts({source}, each))));"
    done = subprocess.run(
        [node, "--input-type=module"], input=script, capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)


def with_parts(trials, seed):
    """The space, and a part of it around the better trials, as advice would cut it."""
    rows = trials.to_frame().sort_values("loss")
    better = [trials.space.params(trials.pipeline(key)) for key in rows["pipeline_id"][:8]]
    names = [name for name, own in trials.space.dimensions.items() if own.range and not own.words]
    seen = {name: values for name in names if (values := [own[name] for own in better if name in own])}
    cut = random.Random(seed).sample(sorted(seen), min(2, len(seen)))
    return trials.space, trials.space.narrow({name: (min(seen[name]), max(seen[name])) for name in cut})


def draws_of(trials, seed):
    found = {}
    for at, space in enumerate(with_parts(trials, seed)):
        found |= {f"{kind} {at}": drawn for kind, drawn in exports_of(space).items()}
    if shutil.which("node"):
        rng, keys = random.Random(seed), list(trials.pipelines)
        for at, texts in enumerate(filter(None, pages_of(trials, [rng.sample(keys, 2), keys[::3]]))):
            found[f"Optuna from the page {at}"] = by_optuna(module(texts["Optuna"])["suggest"])
            found[f"ConfigSpace from the page {at}"] = by_configspace(texts["ConfigSpace"])
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_exports_keep_within_an_optuna_space(seed):
    objective = objective_of(seed)
    trials = pe.read_trials(study_of(objective, 70, seed))
    for kind, drawn in draws_of(trials, seed).items():
        for values in drawn:
            try:
                Judge(objective, values)
            except (AssertionError, KeyError) as error:
                pytest.fail(f"{kind} drew {error!r}")
    for values in map(trials.space.params, trials.space.sample(DRAWS)):
        values["choice"] = float("inf") if values["choice"] == "inf" else values["choice"]
        Judge(objective, values)


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("seed", SEEDS[::2])
def test_exports_keep_within_a_scikit_learn_space(seed, saved, tmp_path):
    dicts, rows = dicts_of(seed + saved), np.zeros((2, 1))
    search = RandomizedSearchCV(
        Anything(), dicts, n_iter=90 if saved else 25, cv=[([0], [1])], random_state=seed
    )
    search.fit(rows)
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "results.csv")
    for kind, drawn in draws_of(pe.read_trials(tmp_path / "results.csv" if saved else search), seed).items():
        for values in drawn:
            if "ConfigSpace" in kind:  # which has no dict, and one type for 5 and 5.0
                values = {name: {0: 1, 1: 5.0} if v == "{0: 1, 1: 5.0}" else v for name, v in values.items()}
                size = values["clf__size"]
                if size % 1 == 0 and not could_draw(dicts, values):
                    values["clf__size"] = float(size) if isinstance(size, int) else int(size)
            assert could_draw(dicts, values), (kind, values)


def table_of(rows):
    rng = random.Random(0)
    return pe.read_trials(pd.DataFrame([row | {"loss": rng.random()} for row in rows]))


def test_a_branch_keeps_all_of_its_own_range_and_the_key_stays():
    def draw(trial):
        trial.suggest_int("leaves", 2, 2 ** trial.suggest_int("depth", 2, 4))

    space = pe.read_trials(study_of(draw, 30)).space
    wanted = {(depth, leaves) for depth in (2, 3, 4) for leaves in range(2, 2**depth + 1)}
    assert {(own["depth"], own["leaves"]) for own in map(space.params, space)} == wanted
    assert {words: own.high for words, own in space.dimensions["leaves"].branches.items()} == {
        "depth < 3": 4,
        "depth = 3": 8,
        "depth >= 4": 16,
    }
    assert space.key == "9b7fa68d7f867dc4"  # as in the release, so its maps still fit
    deep = space.narrow({"leaves": (10, 16)})
    assert {own["depth"] for own in by_optuna(module(optuna_code(deep))["suggest"])} == {4}
    wider = module(optuna_code(space, space.widen({"leaves": (2, 64)})))["suggest"]
    drawn = by_optuna(lambda trial: wider(trial, widen=True), 60)
    assert {own["depth"] for own in drawn if own["leaves"] > 2 ** own["depth"]} == {4}


def test_a_range_that_nothing_explains_is_cut_to_what_is_shared(caplog):
    def draw(trial):
        first, second = trial.suggest_float("a", 0, 0.4), trial.suggest_float("b", 0, 0.4)
        trial.suggest_float("c", 0, 1 - first - second)

    study = study_of(draw, 40)
    drawn = by_optuna(pe.load_space(study).suggest)
    assert max(own["c"] for own in drawn) <= min(trial.distributions["c"].high for trial in study.trials)
    assert "The range of c changes" in caplog.text


def test_twin_columns_stay_together():
    rng = random.Random(0)
    drawn = [(rng.choice(["forest", "boost"]), rng.random()) for _ in range(30)]
    trials = table_of(
        {"kind": m, "family": m.upper(), "lr": rate, "learning_rate": rate} for m, rate in drawn
    )
    for kind, found in exports_of(trials.space).items():
        assert {(own["kind"], own["family"]) for own in found} == {
            ("forest", "FOREST"),
            ("boost", "BOOST"),
        }, kind
        assert found[0].keys() == {"kind", "family", "learning_rate"}


def test_a_table_shows_that_one_number_never_passes_another():
    def draw(trial):
        trial.suggest_int("second", 8, trial.suggest_int("first", 8, 300))
        trial.suggest_float("upper", trial.suggest_float("lower", 0, 1), 1)

    for kind, drawn in exports_of(pe.load_space(study_of(draw, 60).trials_dataframe())).items():
        assert all(own["second"] <= own["first"] and own["lower"] <= own["upper"] for own in drawn), kind


def test_steps_are_kept_and_said():
    def draw(trial):
        trial.suggest_int("units", 32, 1024, step=32), trial.suggest_int("trees", 50, 5000, step=25)

    space = pe.load_space(study_of(draw, 5)).narrow({"units": (100, 900), "trees": (60, 4010)})
    said = ["75 to 4000 in steps of 25", "128 to 896 in steps of 32"]
    assert list(map(describe, space.parameters.values())) == said
    assert '"trees", 75, 4000, step=25' in optuna_code(space) and "range(75, 4000 + 1, 25)" in sklearn_code(
        space
    )


def test_what_cannot_be_written_is_asked_for_in_one_place():
    from sklearn.preprocessing import StandardScaler

    grid = {"scale": [StandardScaler(), "passthrough"], "depth": [1, 2]}
    search = GridSearchCV(Anything(), grid, cv=[([0], [1])]).fit(np.zeros((2, 1)))
    indices = pd.DataFrame(
        {"tid": range(6), "vals": [{"depth": [at % 3]} for at in range(6)], "loss": range(6)}
    )
    for run, name, filling, wanted in (
        (search, "scale", "'the scaler'", {"the scaler", "passthrough"}),
        (indices, "depth", "[5, 10, None]", {5, 10, None}),
    ):
        space = pe.load_space(run)
        for write, draw in (
            (optuna_code, lambda code: by_optuna(module(code)["suggest"])),
            (sklearn_code, by_sklearn),
        ):
            code = write(space)
            assert code.count("FILL IN") == code.count(": ...,") == 1
            with pytest.raises(NotImplementedError, match="Fill in OBJECTS"):
                draw(code)
            assert {own[name] for own in draw(code.replace(": ...,", f": {filling},"))} == wanted


@pytest.mark.parametrize("continuous", [False, True])
def test_scikit_learn_gives_each_model_its_share(continuous):
    def draw(trial):
        if trial.suggest_categorical("model", ["mlp", "svm", "knn", "tree"]) == "mlp":
            for at in range(trial.suggest_int("layers", 1, 4)):
                trial.suggest_categorical(f"units{at}", [8, 16, 64])
        if continuous:
            trial.suggest_float("rate", 0, 1)

    shares = Counter(own["model"] for own in by_sklearn(sklearn_code(pe.load_space(study_of(draw, 80))), 600))
    assert len(shares) == 4 and max(shares.values()) < 0.3 * 600


def test_the_page_drops_the_layers_that_a_selection_lacks():
    def draw(trial):
        for at in range(trial.suggest_int("layers", 1, 4)):
            trial.suggest_int(f"units{at}", 32, 256, step=32)

    trials = pe.read_trials(study_of(draw, 40))
    two = [key for key, pipeline in trials.pipelines.items() if trials.space.params(pipeline)["layers"] == 2]
    (texts,) = pages_of(trials, [two])
    assert trials.space.dimensions["units2"].active_where == "layers > 2"
    assert '"layers", 2, 2)' in texts["Optuna"] and texts["Optuna"].count("step=32") == 2
    for drawn in (by_optuna(module(texts["Optuna"])["suggest"]), by_configspace(texts["ConfigSpace"])):
        assert {(own["layers"], *sorted(own)) for own in drawn} == {(2, "layers", "units0", "units1")}


def test_carrying_over_keeps_direction_pruned_trials_and_tuples_and_copies_once(tmp_path):
    def objective(trial):
        trial.report(x := trial.suggest_float("x", 0, 1), 0)
        trial.storage.set_trial_system_attr(trial._trial_id, "cma:optimizer:0", "state")
        if x < 0.2:
            raise optuna.TrialPruned
        return x + len(trial.suggest_categorical("sizes", [(8,), (8, 8)]))

    storage = optuna.storages.JournalStorage(
        optuna.storages.journal.JournalFileBackend(str(tmp_path / "log"))
    )
    old = optuna.create_study(storage=storage, direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    old.optimize(objective, n_trials=24)
    old = optuna.load_study(storage=storage, study_name=old.study_name)
    space = pe.load_space(tmp_path / "log")
    code = module(optuna_code(space.narrow({"x": (0, 0.8)})))
    with pytest.raises(ValueError, match=r"directions=old\.directions"):
        code["carry_over"](old, optuna.create_study())
    new = optuna.create_study(storage=storage, directions=old.directions)
    inside = [trial for trial in old.trials if trial.params["x"] <= 0.8]
    assert (code["carry_over"](old, new), code["carry_over"](old, new)) == (len(inside), 0)
    assert [(t.state, t.params, t.value) for t in new.trials] == [
        (t.state, t.params, t.value) for t in inside
    ]
    assert len({trial.state for trial in inside}) == 2
    assert {key for trial in new.trials for key in trial.system_attrs} == {"copy_of"}
    new.optimize(lambda trial: code["suggest"](trial)["sizes"] in [(8,), (8, 8)], n_trials=3)
    assert [trial.value for trial in new.trials[-3:]] == [1, 1, 1]
    with pytest.warns(UserWarning, match="none was copied"):
        module(optuna_code(space.narrow({"x": (0, 1e-9)})))["carry_over"](old, new)


def test_a_sampler_that_needs_one_range_is_led_to_a_new_study():
    study = study_of(lambda trial: trial.suggest_float("x", 0, 1), 3)
    study.sampler = optuna.samplers.CmaEsSampler(n_startup_trials=10)
    with pytest.warns(UserWarning, match="new study"):
        pe.load_space(study).narrow({"x": (0, 0.5)}).suggest(study.ask())
