"""Giving every run its task, optimiser and seed: by a pattern, or where the runs' names are plain."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pipeemb.errors import PipeembError
from pipeemb.importers.log import Log
from pipeemb.importers.origin import Origin, field_named, is_searcher, seed_in
from pipeemb.importers.sources import Own
from pipeemb.progress import note
from pipeemb.wording import UNNAMED_STUDY, counted, in_prose, listing

_EXAMPLE = "'{task}/{optimiser}/{seed}'"
_SUFFIX = re.compile(r"(\.(csv|tsv|db|sqlite3?|log|jsonl?|parquet|gz|xz))+$")
_UNNAMED_MEASURES = ("value", "cost", "loss", "objective")  # what tools call a result that has no name
_MANY_RUNS = 12
_MOST_WILD = 6


def group(found: Mapping[str, Log | Own], pattern: str | None) -> None:
    """Settle the runs' origins in place, and say how."""
    logs = {name: item for name, item in found.items() if isinstance(item, Log)}
    if pattern is not None:
        for name, origin in _by_pattern(found, pattern).items():
            _assign(found[name], origin)
    elif not _guess(logs) and len(logs) >= _MANY_RUNS and not any(log.origin.source for log in logs.values()):
        note(f"To compare optimisers over these runs, say how they are named, as in --names {_EXAMPLE}.")
    known = [log for log in logs.values() if log.origin.optimiser]
    if len({log.origin.optimiser for log in known}) < len(known):  # or each run's own name says more
        for log in known:
            log.strategy = log.origin.optimiser
    _share_measure([log for log in logs.values() if log.origin.task or log.origin.optimiser])
    if len(told := [log.origin for log in logs.values() if log.origin.source]) > 1:
        note(_described(told, len(logs)))


def _assign(item: Log | Own, origin: Origin) -> None:
    if isinstance(item, Log):
        item.origin = origin.over(item.origin)
        return
    ((name, run),) = item.trials.runs.items()
    item.trials.runs[name] = replace(
        run,
        dataset=origin.task or run.dataset,
        strategy=origin.optimiser or run.strategy,
        optimiser=run.optimiser if run.tool == "pipeemb" else origin.optimiser or run.optimiser,
        seed=run.seed if origin.seed is None else origin.seed,
    )


def _by_pattern(found: Mapping[str, Log | Own], pattern: str) -> dict[str, Origin]:
    """A name may be read in several ways, as `credit_g_tpe` is. The one that most runs share is meant."""
    parts = _parts(pattern)
    readings = {}
    for name, item in found.items():
        path = "/".join(item.place).split("/")
        endings = ["/".join(path[start:]) for start in reversed(range(len(path)))]
        titles = [*endings, *filter(None, [item.study if isinstance(item, Log) else None])]
        readings[name] = next(filter(None, (list(_readings(parts, title)) for title in titles)), [])
        if not readings[name]:
            raise PipeembError(
                f"The run {name!r} is not named as {pattern!r}. Change --names (names= in Python), in which "
                "* matches anything, or choose the other runs with --run."
            )
    shared = Counter(
        fact for own in readings.values() for fact in {*(f for each in own for f in each.items())}
    )

    def origin(own: list[dict[str, str]]) -> Origin:
        facts = max(
            own, key=lambda each: (seed_in(each.get("seed", "0")) is not None, _support(each, shared))
        )
        return Origin(
            facts.get("task"), facts.get("optimiser"), seed_in(facts.get("seed", "")), "their names"
        )

    return {name: origin(own) for name, own in readings.items()}


def _support(facts: Mapping[str, str], shared: Mapping[tuple[str, str], int]) -> int:
    return sum(shared[fact] for fact in facts.items())


def _parts(pattern: str) -> list[str]:
    """Plain text, `*`, and fields in braces under our own names."""
    parts = list(filter(None, re.split(r"(\{[^{}]*\}|\*)", _SUFFIX.sub("", pattern.strip("/")))))
    fields = [f"{{{field_named(part)}}}" if part[0] == "{" else part for part in parts]
    wild = [field for field in fields if field[0] in "{*"]
    if "{None}" in fields or not set(wild) - {"*"} or len(wild) > _MOST_WILD:
        raise PipeembError(
            f"{pattern!r} is no pattern for names. Write one such as {_EXAMPLE}, with any of those three "
            "fields, and * for anything else."
        )
    return fields


def _readings(parts: Sequence[str], title: str) -> Iterator[dict[str, str]]:
    """Each way in which the title fits. No field spans a slash, and one given twice joins its texts."""
    if not parts:
        if not title:
            yield {}
        return
    part, rest = parts[0], parts[1:]
    if part[0] not in "{*":
        if title.startswith(part):
            yield from _readings(rest, title.removeprefix(part))
        return
    ends = range(len(title) + 1) if part == "*" else range(1, len(title.partition("/")[0]) + 1)
    for end in ends:
        for facts in _readings(rest, title[end:]):
            field = part.strip("{}")
            yield facts if part == "*" else facts | {field: f"{title[:end]} {facts.get(field, '')}".strip()}


def _guess(logs: Mapping[str, Log]) -> bool:
    """Adopt what the names and samplers suggest, if that gives every run one of several optimisers."""
    guesses = {name: log.origin for name, log in logs.items()}
    for tool in {log.tool for log in logs.values()}:
        unknown = {name: log for name, log in logs.items() if log.tool == tool and not log.origin.optimiser}
        guesses |= _from_names(unknown) if unknown else {}
    optimisers = {origin.optimiser for origin in guesses.values()}
    if None in optimisers or len(optimisers) < 2:
        return False
    cells = {(origin.task, origin.optimiser) for origin in guesses.values()}
    are_tasks = len({task for task, _ in cells}) < len(cells)  # and not each optimiser's own labels
    for name, log in logs.items():
        log.origin = guesses[name] if are_tasks else guesses[name]._replace(task=log.origin.task)
    return True


def _from_names(logs: Mapping[str, Log]) -> dict[str, Origin]:
    engines = [log.origin.engine for log in logs.values()]
    columns = _columns(list(logs))
    seeds = next((each for each in reversed(columns) if None not in map(seed_in, each)), None)
    optimisers = next(
        (each for each in columns if each is not seeds and _name_optimisers(each, engines)), None
    )
    tasks = [each for each in columns if each is not seeds and each is not optimisers and len(set(each)) > 1]
    return {
        name: log.origin.over(
            Origin(
                " ".join(each[row] for each in tasks) or None,
                optimisers[row] if optimisers else log.origin.engine,
                seed_in(seeds[row]) if seeds else None,
                "their names" if optimisers else "their names, samplers and facades",
            )
        )
        for row, (name, log) in enumerate(logs.items())
    }


def _columns(names: Sequence[str]) -> list[list[str]]:
    """The names' fields, by the first separator that cuts them all into as many."""
    names = [UNNAMED_STUDY.sub("unnamed", name) for name in names]
    for separator in ("/", "__", "_", "-", " ", "."):
        rows = [name.split(separator) for name in names]
        if len({len(row) for row in rows}) == 1 < len(rows[0]):
            columns = [list(column) for column in zip(*rows, strict=True)]
            if separator == "/" and len(columns) == 2:  # SMAC writes NAME/SEED, and NAME may have fields
                return _columns(columns[0]) + columns[1:]
            return columns
    return [list(names)]


def _name_optimisers(texts: Sequence[str], engines: Sequence[str | None]) -> bool:
    distinct = set(texts)
    follows_engines = 1 < len(set(engines)) == len(distinct) == len(set(zip(texts, engines, strict=True)))
    is_hash = all(re.fullmatch("[0-9a-f]{16,}|unnamed", text) for text in distinct)
    return not is_hash and (follows_engines or sum(map(is_searcher, distinct)) >= len(distinct) / 2)


def _share_measure(logs: Sequence[Log]) -> None:
    """On one task, Optuna's `value` and SMAC's `cost` are one measure, if both were minimised."""
    alike: dict[tuple[str | None, bool], list[Log]] = {}
    for log in logs:
        if log.metric.partition(" (mean over ")[0] in _UNNAMED_MEASURES:
            alike.setdefault((log.origin.task, log.maximised), []).append(log)
    merged: set[str] = set()
    for own in alike.values():
        if len(metrics := {log.metric for log in own}) > 1:
            merged |= metrics
    for own in alike.values() if merged else ():
        for log in own:
            log.metric = "score" if log.maximised else "loss"
    if merged:
        note(f"On each task, {in_prose(sorted(merged))} are taken as one measure.")


def _described(origins: Sequence[Origin], runs: int) -> str:
    sources = in_prose(dict.fromkeys(str(origin.source) for origin in origins))
    which = counted(runs, "run") if len(origins) == runs else f"{len(origins):,} of {runs:,} runs"
    lines = [f"Grouped {which} by {sources}."]
    for field in ("task", "optimiser", "seed"):
        values = dict.fromkeys(getattr(origin, field) for origin in origins)
        if known := [str(value) for value in values if value is not None]:
            lines.append(f"  {field + 's:':11} {listing(known, 12)}")
    return "\n".join(lines)
