"""What a comparison found, in the two sentences that head its figure."""

from pipeemb.analysis.comparison import final_results, judge
from pipeemb.analysis.traces import Measure
from pipeemb.culling.strategies import titled
from pipeemb.trials import Trials

_MOST_LISTED = 8
# What a strategy's name means, for a reader who has only the figure.
GLOSSES = {
    "baseline": "no knowledge, no checks",
    "avatar": "the control",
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
    results = final_results(trials).dropna(subset=["loss", "test_loss"])
    means = results.groupby("strategy", sort=False)[["loss", "test_loss"]].mean().round(12)
    if len(means) < 2 or len(trials.tasks) > 1:
        return None
    run, seeds = next(iter(trials.runs.values())), results["strategy"].value_counts()
    headline = f"On {run.dataset or 'this dataset'}, {judge(trials).finding}"
    tests = means["test_loss"].sort_values(kind="stable") * Measure.of(run).sign
    listed = [f"{titled(str(name))}\N{NO-BREAK SPACE}{score:.3g}" for name, score in tests.items()]
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED - 2 : -1] = ["…"]
    averaged = f", mean of {seeds.min()} seeds" if seeds.nunique() == 1 else ", mean over seeds"
    return headline, f"Test {run.metric}{averaged if seeds.max() > 1 else ''}: {', '.join(listed)}."
