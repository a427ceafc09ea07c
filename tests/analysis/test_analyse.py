import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pipeemb as pe
from pipeemb.analysis.knowledge import ANALYSES, Analysis, NotApplicable
from pipeemb.analysis.knowledge.groups import tied_groups
from pipeemb.knowledge import Knowledge

PREDICTORS = ["ZeroR", "OneR", "RandomTree", "NaiveBayes", "IBk", r"$\oops$"]


@pytest.fixture(scope="module")
def searched():
    """What searches would leave: uneven samples, of pipelines with one component and with several."""
    rng = np.random.default_rng(0)
    rows = [
        (
            dataset,
            predictor,
            kind,
            fold,
            mean + 0.05 * (kind == "multi") + rng.normal(0, 0.03),
            rng.uniform(1, 2),
        )
        for dataset in ("a", "b", "c/../d", "=e")
        for predictor, mean in zip(PREDICTORS, rng.uniform(0.15, 0.35, 6), strict=True)
        for kind in ("single", "multi")
        for fold in range(rng.integers(2, 9))
    ]
    table = pd.DataFrame(rows, columns=["dataset", "predictor", "pipelines", "fold", "loss", "seconds"])
    return Knowledge.from_rows(table, base="opportunistic")


def from_folds(**losses):
    rows = [("x", name, fold, loss) for name, own in losses.items() for fold, loss in enumerate(own)]
    return Knowledge.from_rows(pd.DataFrame(rows, columns=["dataset", "predictor", "fold", "loss"]))


def test_welch_matrices_are_scipys(searched):
    matrices, folds = Analysis(searched).matrices, searched.rows.groupby(["dataset", "predictor"])["loss"]
    for dataset in searched.datasets:
        for a, b in combinations(PREDICTORS, 2):
            p = stats.ttest_ind(
                folds.get_group((dataset, a)), folds.get_group((dataset, b)), equal_var=False
            ).pvalue
            assert matrices.loc[(dataset, a), b] == matrices.loc[(dataset, b), a] == (p >= 0.05)
    assert set(matrices.stack()) == {0, 1}


def test_constant_single_and_failed_samples():
    knowledge = from_folds(a=[0.1] * 3, b=[0.1] * 7, c=[0.2] * 3, once=[0.3], crashed=[0.0, 0.0, np.nan])
    analysis = Analysis(knowledge)
    assert analysis.matrices.loc["x", "a"].tolist() == [1, 1, 0, -1, -1]
    assert analysis.table("groups").loc[0, ["best", "second", "overlap"]].tolist() == ["a, b", "c", 0]


def test_a_group_is_tied_in_every_pair():
    chain = pd.DataFrame([[1, 1, 0, 1], [1, 1, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]])
    assert tied_groups(chain) == [range(2), range(1, 3), range(3, 4)]


def test_chances_and_expectations_match_a_count_of_every_choice(searched):
    analysis = Analysis(searched, ks=(2,))
    groups, hits = (analysis.table(name).set_index("dataset") for name in ("groups", "hits"))
    expected = analysis.table("expected").set_index(["dataset", "strategy", "k"])
    scores = analysis.table("normalised").set_index(["dataset", "strategy", "k"])
    for dataset, losses in searched.filled.iterrows():
        choices, best = list(map(list, combinations(PREDICTORS, 2))), groups.loc[dataset, "best"].split(", ")
        assert hits.loc[dataset, "k2"] == pytest.approx(
            np.mean([bool({*best} & {*kept}) for kept in choices])
        )
        outcomes = np.array([(losses[kept].mean(), losses[kept].min()) for kept in choices])
        oracle, random = outcomes.min(axis=0), outcomes.mean(axis=0)
        kept = losses[pe.cull(searched.without([dataset]), "leaderboard", 2).predictors]
        assert np.allclose(expected.loc[dataset, "oracle", 2], oracle)
        assert np.allclose(expected.loc[dataset, "random", 2], random)
        assert np.allclose(
            scores.loc[dataset, "leaderboard", 2], ((kept.mean(), kept.min()) - oracle) / (random - oracle)
        )


def test_counts_times_and_components(searched):
    analysis, rows = Analysis(searched), searched.rows.query("dataset == 'b' and predictor == 'IBk'")
    assert analysis.table("counts").set_index("dataset").loc["b", "IBk"] == len(rows)
    assert analysis.table("times").set_index("dataset").loc["b", "IBk"] == pytest.approx(
        rows["seconds"].mean()
    )
    components = analysis.table("components").set_index(["dataset", "predictor", "pipelines"])
    assert components.loc[("b", "IBk", "multi"), "max"] == rows.query("pipelines == 'multi'")["loss"].max()


def test_the_shipped_bases_support_every_analysis():
    analysis = Analysis(pe.read_knowledge("broad-opportunistic"), pe.read_knowledge("broad"))
    tables = {name: analysis.table(name) for name in ANALYSES}
    assert tables["component-ranks"]["correlation"].between(-1, 1).all()
    assert tables["oracle"].notna().all(axis=None)
    assert tables["bases"]["ranks_without_meta"].notna().all()


def test_one_dataset_has_no_others_to_learn_from():
    analysis = Analysis(from_folds(a=[0.1, 0.2], b=[0.3, 0.4], c=[0.5, 0.6]))
    assert set(analysis.table("expected")["strategy"]) == {"oracle", "random"}
    for name in ("oracle", "normalised"):
        with pytest.raises(NotApplicable, match="two datasets"):
            analysis.table(name)


def test_the_command_gives_every_table_and_its_figure(searched, run_cli, tmp_path):
    searched.save(base := tmp_path / "base.csv")
    out = tmp_path / "out"
    status, output, _ = run_cli(
        "analyse", base, "--against", base, "--dataset", "c/../d", "--json", "--out", out
    )
    result = json.loads(output)
    assert (status, list(result["tables"]), result["skipped"]) == (0, list(ANALYSES), {})
    assert [row["ranks"] for row in result["tables"]["bases"]] == pytest.approx([1] * 5)
    for name in ANALYSES:
        assert len(pd.read_csv(out / f"{name}.csv")) == len(result["tables"][name])
        assert len([*out.glob(f"{name}.png"), *out.glob(f"{name}/*.png")]) == 1
    assert "\n'=e," in (out / "ranks.csv").read_text()


def test_the_violins_show_the_table(searched):
    analysis = Analysis(searched)
    table = analysis.table("components")
    ((dataset, ax),) = pe.plot.analysis_figures(analysis, "components", table, ["b"])
    strokes = [line.get_ydata()[0] for line in ax.lines if line.get_gid() == "mean"]
    means = [*table.query("dataset == 'b'")["mean"], *searched.losses.loc["b"]]
    assert dataset == "b" and sorted(strokes) == pytest.approx(sorted(means))


def test_means_only_and_other_settings(run_cli, tmp_path):
    table, out = tmp_path / "means.csv", tmp_path / "out"
    table.write_text("dataset,A,B,C\nx,1,2,30\ny,9,4,5\n")
    status, output, _ = run_cli("analyse", table, "--no-draw", "--json", "--out", out)
    assert status == 0 and "means only" in json.loads(output)["skipped"]["welch"]
    status, _, errors = run_cli("analyse", table, "--only", "groups", "--out", out)
    assert status == 1 and "means only" in errors
    before = (out / "ranks.csv").read_text()
    table.write_text("dataset,A,B,C\nx,3,2,1\ny,9,4,5\n")
    status, _, errors = run_cli("analyse", table, "--out", out)
    assert status == 1 and "different settings" in errors and (out / "ranks.csv").read_text() == before


def test_its_own_welch_table_serves_a_table_of_means(searched, run_cli, tmp_path):
    searched = searched.without(["=e"])
    searched.save(tmp_path / "folds.csv")
    searched.losses.to_csv(tmp_path / "means.csv")
    run_cli("analyse", tmp_path / "folds.csv", "--no-draw", "--out", tmp_path)
    means = Analysis(pe.read_knowledge(tmp_path / "means.csv"), welch=tmp_path / "welch.csv")
    assert means.table("groups")["best"].tolist() == Analysis(searched).table("groups")["best"].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-k", "6"], "Choose k from 1 to 5"),
        (["--only", "rank"], "Did you mean 'ranks'"),
        (["--only", "bases"], "--against"),
        (["--dataset", "adlt"], "Did you mean 'adult'"),
        (["--landmarker", "KN"], "Did you mean 'KNN'"),
        (["--meta-predictor", "Ada"], "Unknown meta-predictor"),
    ],
)
def test_mistakes_write_nothing(run_cli, tmp_path, arguments, message):
    status, _, errors = run_cli("analyse", "classic", *arguments, "--out", tmp_path / "out")
    assert status == 1 and message in errors and not (tmp_path / "out").exists()
