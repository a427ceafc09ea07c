"""What a comparison found, in the two sentences that head its figure."""

from pipeemb.analysis.comparison import final_results, judge
from pipeemb.analysis.traces import Measure
from pipeemb.trials import Trials

_MOST_LISTED = 8
# What a strategy's name means, for a reader who has only the figure.
GLOSSES = {
    "baseline": "no knowledge",
    "avatar": "no knowledge",
    "dynamic": "culls as it goes",
    "r30": "an earlier best's steps",
    "random": "random predictors",
    "oracle": "knows this dataset",
    "leaderboard": "best on average",
    "landmarked": "best on similar data",
    "portfolio": "complementary predictors",
    "tailored": "portfolio for similar data",
    "narrowed": "poor values cut",
    "guided": "steered by knowledge",
}


def finding(trials: Trials) -> tuple[str, str] | None:
    """Who leads and whether beyond noise, and then the test losses. None unless strategies were tested."""
    runs = trials.runs.values()
    results = final_results(trials).dropna(subset=["loss", "test_loss"])
    means = results.groupby("strategy", sort=False)[["loss", "test_loss"]].mean().round(12)
    if len(means) < 2 or len({(run.dataset, run.signature, run.metric) for run in runs}) > 1:
        return None
    run, verdict, seeds = next(iter(runs)), judge(trials), results["strategy"].value_counts()
    level = means.index[means["loss"] == means["loss"].min()]
    leader = level[0]
    beaten = [name for name in means.index if name not in (leader, *verdict.tied)]
    on_top = means["test_loss"][level] == means["test_loss"].min()
    lead = f"{leader} leads" if len(level) == 1 else f"{_listed(list(level), 'strategies')} lead"
    how = " in cross-validation" + " but not on the test rows" * (not on_top.any())
    if means["loss"].nunique() == 1:
        headline = "the strategies tie in cross-validation"
    elif not verdict.tested:
        few = "one seed" if seeds.min() == 1 else f"{seeds.min()} seeds"
        headline = f"{lead}{'' if on_top.all() else how}; {few} cannot rule out noise"
    elif not beaten:
        headline = f"{lead}{how}; the differences are within noise"
    else:
        wins = f"beats {_listed(beaten)}" if verdict.tied else "wins"
        headline = f"{leader} {wins} in cross-validation, beyond noise"
        headline += f"; it ties with {_listed(list(verdict.tied))}" if verdict.tied else ""
        headline += "; it does not lead on the test rows" * (not on_top[leader])
    headline = f"On {run.dataset or 'this dataset'}, {headline}"
    tests = means["test_loss"].sort_values(kind="stable") * Measure.of(run).sign
    listed = [f"{name}\N{NO-BREAK SPACE}{score:.3g}" for name, score in tests.items()]
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED - 2 : -1] = ["…"]
    averaged = f", mean of {seeds.min()} seeds" if seeds.nunique() == 1 else ", mean over seeds"
    return headline, f"Test {run.metric}{averaged * bool(seeds.max() > 1)}: {', '.join(listed)}."


def _listed(names: list[str], many: str = "others") -> str:
    if len(names) > 3:
        return f"{len(names)} {many}"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
