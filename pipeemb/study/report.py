"""A study's report: its tables as CSV, its figures, and one page that shows them."""

from dataclasses import replace
from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from pipeemb import plot
from pipeemb.analysis.benchmark import Benchmark
from pipeemb.analysis.study import Findings, findings, summarise
from pipeemb.analysis.study.tables import ALL
from pipeemb.atlas import choose_atlas
from pipeemb.comparison import Comparison
from pipeemb.culling.strategies import retitled, titled
from pipeemb.errors import PipeembError
from pipeemb.explorer import Explorer
from pipeemb.files import write_csv, write_text
from pipeemb.importers import read_trials
from pipeemb.importers.log import MAX_EVALUATIONS
from pipeemb.output import Output
from pipeemb.plot.panels import MOST_PANELS
from pipeemb.progress import note, progress
from pipeemb.study.design import Design
from pipeemb.study.ledger import read_results
from pipeemb.study.running import open_ledgers
from pipeemb.trials import Trials
from pipeemb.trials.store import read_store
from pipeemb.wording import as_figure

_MOST_RUNS_EXPLORED = 600  # in the one explorer of the whole study
_HEADINGS = {
    "strategies": "Strategies: mean rank, share of datasets in the top half, consistency, and runs",
    "friedman": "Friedman's test",
    "groups": "Means by type of strategy, knowledge base and k",
    "datasets": "Consistency, and failed runs of a strategy, by dataset",
    "failures": "Failures",
    "best-pipelines": "Best pipelines",
}
_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;color:#1f2933;max-width:72rem;margin:2rem auto;padding:0 1rem}"
    "img{max-width:100%}table{border-collapse:collapse;display:block;overflow-x:auto;font-size:13px}"
    "td,th{padding:.2rem .7rem;border-bottom:1px solid #d5dbe1;text-align:left}h2{font-size:1.1rem}"
)


OUTPUT = Output(
    "study",
    (
        "report.html",
        "explorer.html",
        "ranks.png",
        "summary.png",
        "map.png",
        "runs.csv",
        "ranks.csv",
        "groups.csv",
        "datasets.csv",
    ),
    ledger="datasets/*/results.json",
)


def write_report(
    design: Design, out: Path, maps: bool = True, layout: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Returns the table of strategies, and what the study found in a few lines."""
    if (read_results(design, out)["status"] == "pending").all():
        raise PipeembError(f"No run has ended in {out} yet. Start the study, or give its --out.")
    with OUTPUT.claim(out, wait=True) as folder:
        runs = read_results(design, folder)
        found = findings(runs)
        write_csv(folder / "runs.csv", _flat(runs))
        for name, table in found.tables.items():
            write_csv(folder / f"{name}.csv", table)
        figures = _draw_ranks(found, folder)
        mapped, sheets = _draw_maps(design, folder, layout) if maps else ([], [])
        summary = list(map(retitled, summarise(found)))
        write_text(folder / "report.html", _page(design.name, summary, found, figures + sheets, mapped))
    return found.tables["strategies"], summary


def _flat(runs: pd.DataFrame) -> pd.DataFrame:
    folds = runs["fold_losses"].map(lambda losses: " ".join(f"{loss:.6g}" for loss in losses))
    return runs.assign(fold_losses=folds, kept=runs["kept"].map(", ".join))


def _draw_ranks(found: Findings, folder: Path) -> list[str]:
    groups = dict.fromkeys([ALL, *(group for group, _ in found.tests)]) if len(found.ranks["cv"]) else {}
    files = ["ranks.png" if group == ALL else f"ranks-{group}.png" for group in groups]
    for group, file in zip(groups, files, strict=True):
        plot.save(plot.study_ranks(found, group), folder / file)
    return files


def _draw_maps(design: Design, folder: Path, layout: str | None) -> tuple[list[str], list[str]]:
    """A map and an explorer for each dataset, whose losses share a scale, and then the figures of them all.

    Returns the datasets that have a map, and the files of those figures.
    """
    ledgers = [ledger for ledger in open_ledgers(design, folder) if ledger.has_searched]
    if not ledgers:
        return [], []
    if len(design.strategies) > MOST_PANELS:
        note(f"No maps are drawn of more than {MOST_PANELS} strategies. Choose runs with `pipeemb plot`.")
        return [], []
    atlas, mapped, whole, evaluations = choose_atlas(design.space, layout), [], [], 0
    with progress("Drawing the maps", len(ledgers)) as report:
        for done, ledger in enumerate(ledgers):
            report(done, ledger.source.name)
            trials = _in_design(read_store(ledger.folder), design)
            if not trials.runs:
                continue
            mapped.append(ledger.source.name)
            Comparison(trials, layout, atlas).draw(ledger.folder)
            evaluations += len(trials.frame)
            if evaluations <= MAX_EVALUATIONS:
                whole.append(trials)
    if evaluations > MAX_EVALUATIONS:
        note(f"No figure is drawn of all datasets together, as they have over {MAX_EVALUATIONS:,} fits.")
        return mapped, []
    return mapped, _draw_whole(Explorer(atlas, read_trials(whole)), folder) if whole else []


def _draw_whole(explorer: Explorer, folder: Path) -> list[str]:
    """The strategies as a benchmark of optimisers."""
    if len(explorer.trials.runs) <= _MOST_RUNS_EXPLORED:
        explorer.save(folder / "explorer.html")
    if len({run.strategy for run in explorer.trials.runs.values()}) < 2:
        return []
    trials = explorer.trials.select(*explorer.trials.runs)
    trials.runs = {
        name: replace(run, strategy=titled(str(run.strategy))) for name, run in trials.runs.items()
    }
    benchmark, drawn = Benchmark(explorer.atlas, trials), []
    for file, draw in (("summary.png", plot.benchmark), ("map.png", plot.optimisers)):
        try:
            plot.save(draw(benchmark), folder / file, dpi=150)
            drawn.append(file)
        except PipeembError as error:
            note(f"{file} is not drawn. {error}")
    return drawn


def _in_design(trials: Trials, design: Design) -> Trials:
    """The runs that have started, in the order of the design's strategies."""
    order = [plan.name for plan in design.strategies]
    started = [trials.runs[name] for name in trials.frame["run"].unique()]
    runs = [run for run in started if run.strategy in order and run.seed in design.seeds]
    return trials.select(*(run.name for run in sorted(runs, key=lambda run: order.index(str(run.strategy)))))


def _page(name: str, summary: list[str], found: Findings, figures: list[str], mapped: list[str]) -> str:
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(name)}</title>',
        f"<style>{_STYLE}</style><h1>{escape(name)}</h1>",
        *(f"<p>{escape(line)}</p>" for line in summary),
        *(f'<img src="{quote(file)}" alt="The strategies compared">' for file in figures),
    ]
    for key, heading in _HEADINGS.items():
        if len(table := found.tables.get(key, ())):
            shown = pd.DataFrame(table).map(lambda cell: titled(cell) if isinstance(cell, str) else cell)
            html = shown.to_html(index=False, border=0, na_rep="-", float_format=as_figure)
            parts.append(f"<h2>{escape(heading)}</h2>{html}")
    for dataset in mapped:
        place = quote(f"datasets/{dataset}")
        parts.append(
            f'<h2>{escape(dataset)} (<a href="{place}/explorer.html">explore</a>)</h2>'
            f'<img loading="lazy" src="{place}/map.png" alt="Where each strategy sent the search">'
        )
    return "\n".join(parts)
