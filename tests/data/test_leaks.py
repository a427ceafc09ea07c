"""Ids are no features, and rows that belong together are never parted. Ordinary data is left alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

import pipeemb as pe
from pipeemb.evaluate import make_folds, score
from pipeemb.evaluate.landmarks import landmark
from pipeemb.evaluate.source import to_source

ROWS = 240
PATIENT = np.arange(ROWS) // 6
SHUFFLED = np.random.default_rng(1).permutation(ROWS)
BY_PATIENT = np.random.default_rng(2).integers(2, size=40)[PATIENT]
LEVEL = np.random.default_rng(4).integers(20, 60, ROWS)
SORTED = np.arange(ROWS) // 120


def noise(y, **columns):
    rng = np.random.default_rng(0)
    return pd.DataFrame({**columns, "a": rng.normal(size=len(y)), "b": rng.normal(size=len(y)), "y": y})


@pytest.fixture(params=["frame", "file"])
def read(request, tmp_path):
    def read(frame, **options):
        frame.to_csv(tmp_path / "t.csv", index=False)
        return pe.read_dataset(frame if request.param == "frame" else tmp_path / "t.csv", **options)

    return read


def sides(data, seed=0):
    """The two sides of the test split and of each fold, as positions in the whole."""
    train, test = data.split(0.25, seed)
    return [(train.rows, test.rows), *((train.rows[a], train.rows[b]) for a, b in make_folds(train, 5, seed))]


def never_parted(data, groups):
    return not any(set(groups[first]) & set(groups[second]) for first, second in sides(data))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", [1, *range(1, ROWS)]),
        ("Sample", range(1001, 1001 + ROWS)),
        ("Lfd", [n for n in range(5000, 5400) if n % 5 < 3]),
        ("tube", range(10, 10 * ROWS + 1, 10)),
        ("vial", 40_000 + np.random.default_rng(5).integers(1, 8, ROWS).cumsum()),
        ("record_no", [np.nan, *range(7, 7 * ROWS, 7)]),
        ("contact", [f"user{n}@example.org" for n in range(ROWS)]),
        ("remark", [f"The customer called about parcel {n % 150}" for n in range(ROWS)]),
    ],
)
def test_ids_and_free_text_are_left_out_unless_kept(read, name, values):
    frame = noise(SORTED, c=np.arange(ROWS) % 3, **{name: values})
    assert list(read(frame).X) == ["c", "a", "b"]
    assert list(read(frame, keep=name).X) == ["c", name, "a", "b"]


@pytest.mark.parametrize("order", [np.arange(ROWS), SHUFFLED])
@pytest.mark.parametrize(
    ("name", "spelling"), [("patient_id", "P{:03}"), ("Subject", "{}"), ("Maus", "M-{}"), ("who", "1{:03}")]
)
def test_the_rows_of_a_patient_stay_together(read, name, spelling, order, caplog):
    data = read(noise(BY_PATIENT, **{name: [spelling.format(n) for n in PATIENT]}).iloc[order])
    assert list(data.X) == ["a", "b"]
    assert never_parted(data, PATIENT[order])
    assert f"rows of one {name!r} stay together" in caplog.text


def test_customers_codes_are_an_id_in_a_shuffled_table_whose_class_they_do_not_settle(read):
    data = read(noise(SORTED, Customer=[f"C{1000 + n}" for n in PATIENT[SHUFFLED]]))
    assert list(data.X) == ["a", "b"] and never_parted(data, PATIENT[SHUFFLED])


def test_long_numbers_that_settle_the_class_are_an_id_wherever_they_stand(read):
    charts = np.random.default_rng(0).integers(10**6, 10**7, 40)[PATIENT]
    data = read(noise(BY_PATIENT, c=np.arange(ROWS) % 3, chart=charts).iloc[SHUFFLED])
    assert list(data.X) == ["c", "a", "b"] and never_parted(data, PATIENT[SHUFFLED])


def test_patients_who_are_numbered_by_class_are_found_in_a_shuffled_table(read):
    assert never_parted(read(noise(SORTED, Maus=PATIENT).iloc[SHUFFLED]), PATIENT[SHUFFLED])


@pytest.mark.parametrize(
    ("name", "spelling", "count"),
    [
        ("patient_id", "P{:03}", 10),
        ("Subject", "{}", 6),
        ("speaker", "voice of {}", 8),
        ("student no", "{}", 8),
        ("mouse", "m{}", 12),
        ("rat", "{}", 8),
        ("ewe", "E-{}", 12),
    ],
)
def test_individuals_stay_together_however_few(name, spelling, count):
    who = (np.arange(ROWS) % count)[SHUFFLED]
    data = pe.read_dataset(noise(who % 2, **{name: [spelling.format(each + 1) for each in who]}))
    assert list(data.X) == ["a", "b"] and never_parted(data, who)
    assert len(make_folds(data.split()[0], 20)) == len(set(data.split()[0].groups))


def test_no_test_loss_comes_from_individuals_seen_in_training(caplog):
    frame = noise(BY_PATIENT, patient=PATIENT)
    assert pe.read_dataset(frame[:200], test=frame[180:]).test.X["a"].tolist() == frame["a"][204:].tolist()
    assert "24 of 60 rows have a 'patient'" in caplog.text
    assert len(pe.read_dataset(frame[:200], test=frame[180:], group="none").test.y) == 60
    assert "20 test rows are copies" in caplog.text
    data = pe.read_dataset(frame[::2], test=frame[1::2])
    assert data.test is None and never_parted(data, PATIENT[::2])
    counted = frame.drop(columns="patient").assign(id=np.arange(ROWS) % 200)[["id", "a", "b", "y"]]
    assert len(pe.read_dataset(counted[:200], test=counted[200:]).test.y) == 40


def test_the_exported_script_leaves_out_the_same_test_rows(tmp_path, monkeypatch, capsys):
    frame, pipeline = noise(BY_PATIENT, patient=PATIENT), pe.Pipeline.parse("GaussianNB")
    files = [str(tmp_path / name) for name in ("train.csv", "test.csv")]
    frame[:200].to_csv(files[0], index=False), frame[150:].to_csv(files[1], index=False)
    data = pe.read_dataset(files[0], test=files[1])
    monkeypatch.setattr("sys.argv", ["best_pipeline.py", *files])
    exec(to_source(pipeline, data, metric="error"), {"__name__": "__main__"})
    errors = pe.to_sklearn(pipeline, data).fit(data.X, data.y).predict(data.test.X) != data.test.y
    assert len(errors) == 36 and f": {errors.mean():.4g}\n" in capsys.readouterr().out


def test_landmarkers_test_on_later_rows():
    day = np.arange(600)
    frame = noise(np.random.default_rng(0).permutation(60)[day // 10] % 2, day=day + 0.5)[["day", "y"]]
    shuffled, timed = (landmark(pe.read_dataset(frame, time=time)) for time in (None, "day"))
    assert shuffled["NearestNeighbour"] < 0.1 and timed["NearestNeighbour"] > 0.35


def test_a_measurement_that_settles_the_class_is_no_id(shared):
    assert "a_0" in pe.read_dataset(shared / "datasets/shuttle_test.arff").X


def test_a_dropped_id_still_groups_and_a_kept_one_does_not(read):
    frame = noise(BY_PATIENT, patient=PATIENT)
    assert never_parted(read(frame, drop="patient"), PATIENT)
    assert read(frame, keep="patient").groups is None
    assert read(frame, group="none").groups is None


def test_a_named_group_may_be_any_column_or_an_array(read):
    site = np.arange(ROWS) % 8
    data = read(noise(SORTED).assign(site=site), group="site")
    assert (list(data.X), data.y.tolist()) == (["a", "b"], SORTED.tolist())
    assert never_parted(data, site)
    assert read(noise(SORTED), group=site).fingerprint == data.fingerprint != read(noise(SORTED)).fingerprint
    assert len(make_folds(data, 10)) == 8


def test_ids_that_cross_group_by_the_person(read):
    data = read(noise(SORTED, film_id=SHUFFLED % 25, user_id=PATIENT))
    assert np.array_equal(data.groups, PATIENT)


@pytest.mark.parametrize("kind", ["numbers", "categories", "sparse"])
def test_copies_stay_together_so_that_noise_scores_as_noise(kind):
    rng, original = np.random.default_rng(0), SHUFFLED // 2
    X, y = rng.normal(size=(120, 6))[original], rng.integers(2, size=120)[original]
    forms = {"numbers": X, "categories": np.array(list("pqrs"))[(X * 50).astype(int) % 4]}
    data = pe.read_dataset((forms.get(kind, sparse.csr_matrix(X)), y))
    assert never_parted(data, original)
    assert np.mean([score(pe.Pipeline.parse("NearestNeighbour"), data, *f) for f in make_folds(data)]) > 0.35


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("store_id", PATIENT % 6, SORTED),
        ("subject", np.array(["maths", "art", "music"])[PATIENT % 3], SORTED),
        ("child", np.array(["c0", "c1"])[PATIENT % 2], SORTED),
        ("fish", np.random.default_rng(3).poisson(2, ROWS), SORTED),
        ("sent_email", PATIENT % 2, SORTED),
        ("donor", PATIENT % 2, SORTED),
        ("stage", [f"S{n % 6}" for n in PATIENT], PATIENT % 6 > 2),
        ("age", 20 + PATIENT, PATIENT > 17),
        ("level", LEVEL, LEVEL > 37),
        ("Year", 1980 + PATIENT, BY_PATIENT),
        ("city", [f"city {n}" for n in PATIENT[SHUFFLED]], BY_PATIENT[SHUFFLED]),
        ("diagnosis", [f"K{n}" for n in PATIENT[SHUFFLED]], SORTED),
        ("visits", np.random.default_rng(3).integers(300, size=ROWS), SORTED),
        ("day", pd.date_range("2024-01-01", periods=ROWS), SORTED),
    ],
)
def test_ordinary_columns_stay_and_keep_the_folds_of_scikit_learn(read, name, values, y):
    data = read(noise(y, **{name: values}))
    assert (list(data.X), data.groups, data.splitting) == ([name, "a", "b"], None, None)
    expected = StratifiedKFold(5, shuffle=True, random_state=3).split(y, y)
    assert all(np.array_equal(a[1], b[1]) for a, b in zip(make_folds(data, 5, 3), expected, strict=True))


def test_rows_that_repeat_by_chance_are_no_copies(shared):
    for name in ("titanic", "vote", "haberman", "flare", "mammography"):
        assert pe.read_dataset(shared / f"collection/classification/{name}.csv").groups is None, name
    assert pe.read_dataset("iris").groups is None


def test_grouped_parts_are_stratified_and_follow_the_seed():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), rng.integers(1, 6, 200))
    y = np.where(groups < 10, 2, groups % 2)
    data = pe.Dataset(pd.DataFrame({"a": rng.random(len(y))}), y, groups=groups)
    for _, test in make_folds(data, 5):
        assert np.bincount(y[test]) / np.bincount(y) == pytest.approx([0.2] * 3, abs=0.1)
    assert sorted(np.concatenate([test for _, test in make_folds(data, 5)])) == list(range(len(y)))
    assert len(data.split(0.25)[1].y) / len(y) == pytest.approx(0.25, abs=0.02)
    assert data.split(0.25, 1)[1].fingerprint == data.split(0.25, 1)[1].fingerprint
    assert data.split(0.25, 1)[1].fingerprint != data.split(0.25, 2)[1].fingerprint


@pytest.mark.parametrize("spelling", ["%d.%m.%Y", "%Y-%m"])
def test_with_a_time_every_split_tests_on_later_rows(read, spelling):
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(SHUFFLED // 2 * 9, "D")
    data = read(noise(np.arange(ROWS) % 2, when=when.strftime(spelling)), time="when")
    for earlier, later in sides(data):
        assert len(later) and when[earlier].max() < when[later].min()
    assert len(data.split(0.25)[1].y) == pytest.approx(60, abs=4)


def test_time_and_groups_both_hold_unless_the_groups_last_throughout(read, caplog):
    week = np.arange(ROWS) // 4
    data = read(noise(BY_PATIENT, patient=PATIENT, week=week), time="week")
    assert never_parted(data, PATIENT) and all(week[a].max() < week[b].min() for a, b in sides(data))
    panel = noise(BY_PATIENT, patient=PATIENT, week=np.arange(ROWS) % 6)
    assert read(panel, time="week").groups is None and "not kept together" in caplog.text
    with pytest.raises(pe.PipeembError, match="fewer than two classes to train on"):
        read(panel, time="week", group="patient").split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "colour"}, "Give dates or numbers"),
        ({"time": "gap"}, ":1: this row has no time"),
        ({"group": "y", "target": "y"}, "is the target"),
        ({"group": np.arange(3)}, "one value a row"),
        ({"group": object()}, "A column must be"),
        ({"keep": "color"}, "Did you mean 'colour'"),
        ({"classes": [0, 1]}, "classes must be"),
    ],
)
def test_a_wrong_role_gets_its_cause(options, message):
    with pytest.raises(pe.PipeembError, match=message):
        pe.read_dataset(noise(SORTED, colour="red", gap=[np.nan, *PATIENT[1:] / 7]), **options)


NAMES = [
    start + end
    for start in ("An", "Bel", "Cor", "Dan", "El", "Fin")
    for end in ("na", "ton", "ric", "ia", "ley")
]
CODES = [f"K{n:02}" for n in range(30)]


def clustered(name, codes, alike=("target", "features"), task="regression"):
    """Shuffled rows, and whose each is."""
    rng = np.random.default_rng(0)
    who = rng.choice(len(codes), 300)
    own = rng.normal(size=(len(codes), 4))[who] * (["features" in alike] * 3 + ["target" in alike])
    frame = pd.DataFrame(own + rng.normal(size=own.shape) / 10, columns=list("abcy"))
    frame.insert(1, name, np.array(codes)[who])
    return frame if task == "regression" else frame.assign(y=frame["y"] > frame["y"].median()), who


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize(
    ("name", "codes", "alike"),
    [
        ("USUBJID", [f"01-701-{1015 + 7 * n}" for n in range(30)], ()),
        ("PTID", CODES, ()),
        ("worker_id", range(1, 9), ()),
        ("cow", NAMES, ("target",)),
        ("student", NAMES[:8], ("features",)),
        ("pid", range(1, 9), ("target", "features")),
        ("person", range(1, 7), ("target", "features")),
        ("Kuh", CODES, ("target",)),
        ("Kuh", CODES, ("features",)),
        ("Kuh", NAMES, ("target", "features")),
        ("Kuh", range(1, 9), ("target", "features")),
    ],
)
def test_individuals_are_found_in_shuffled_rows(name, codes, alike, task):
    frame, who = clustered(name, codes, alike, task)
    data = pe.read_dataset(frame)
    assert list(data.X) == ["a", "b", "c"] and np.array_equal(data.groups, pd.factorize(who)[0])


@pytest.mark.parametrize(
    ("name", "codes", "alike"),
    [
        ("animal", NAMES[:6], ("target", "features")),
        ("colour", NAMES[:12], ("target", "features")),
        ("breed", NAMES, ("target", "features")),
        ("store_id", range(1, 9), ("target", "features")),
        ("model", CODES[:12], ("target", "features")),
        ("machine", CODES[:8], ("target",)),
        ("cuisine", NAMES, ("target",)),
    ],
)
def test_a_category_that_settles_much_is_no_individual(name, codes, alike, caplog):
    data = pe.read_dataset(clustered(name, codes, alike)[0])
    assert name in data.X and data.groups is None
    assert ("nearly alike" in caplog.text) == (name in ("animal", "colour"))


@pytest.mark.parametrize("name", ["person", "rooms"])
@pytest.mark.parametrize("effect", [0, 1, 5])
def test_a_size_is_no_individual(name, effect):
    rng = np.random.default_rng(0)
    size = rng.integers(1, 7, ROWS)
    frame = pd.DataFrame(effect * size[:, None] + rng.normal(size=(ROWS, 3)), columns=list("aby"))
    frame.insert(0, name, size)
    for table in (frame, frame.assign(y=frame["y"] > frame["y"].median())):
        assert name in pe.read_dataset(table).X


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("patient", lambda who, visit: f"P{who:02}" if visit % 2 else f"p{who}"),
        ("patient_id", lambda who, visit: None if visit else who),
        ("Kuh", lambda who, visit: None if visit else f"K{who}"),
        ("patient", lambda who, visit: f"P{who:02}_v{visit}"),
        ("sample_id", lambda who, visit: f"P{who:02}V{visit}"),
        ("file", lambda who, visit: f"P{who:02}-{visit}"),
        ("image_id", lambda who, visit: f"patient{who:03}_slice{visit}.png"),
    ],
)
def test_an_id_is_read_as_it_was_meant(read, name, spell):
    data = read(noise(BY_PATIENT, **{name: [spell(*divmod(row, 6)) for row in range(ROWS)]}))
    assert list(data.X) == ["a", "b"] and np.array_equal(data.groups, PATIENT)


def test_files_that_are_named_after_their_class_form_no_groups():
    files = [f"{'abcd'[row % 4]}_{row // 4}.png" for row in range(ROWS)]
    assert pe.read_dataset(noise(np.arange(ROWS) % 4, image_id=files)).groups is None


def test_patients_numbered_within_a_site_are_no_visits():
    assert (
        pe.read_dataset(noise(SHUFFLED % 2, patient=[f"{n // 12}-{n % 12}" for n in range(ROWS)])).groups
        is None
    )


def test_a_test_file_may_spell_its_ids_otherwise_or_lack_them(caplog):
    frame = noise(BY_PATIENT, patient=PATIENT)
    padded, visits = (
        frame.assign(patient=[form.format(*divmod(n, 6)) for n in range(ROWS)])
        for form in ("{:03}", "P{}_v{}")
    )
    assert len(pe.read_dataset(frame[:200], test=padded[180:]).test.y) == 36
    assert pe.read_dataset(visits[::6], test=visits[1::6]).test is None
    pe.read_dataset(frame[:200], test=frame[180:].drop(columns="patient"))
    assert "overlap with the training rows cannot be checked" in caplog.text
