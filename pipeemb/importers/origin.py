"""Which task, optimiser and seed made a run, and the words by which people name those three."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_FIELDS = {
    "task": r"((openml )?(task|data ?set)|benchmark|problem|env(ironment)?|game|scenario|workload|corpus)"
    r"( (id|name))?|(openml|open ml) id|(test |objective )?function( id| name)?|ticker"
    r"|data( ?set)?( (id|name|path|file|dir))?|target (column|variable|name)",
    "optimiser": r"(hpo |search )?(optimi[sz]er|sampler|searcher|tuner|method|algo(rithm)?|strategy)"
    r"( name| id)?",
    "seed": r"(random |sampler |run )?seed|random state|rep(eat|etition|licate)?",
}
_SEARCHERS = re.compile(
    r"(?<![a-z])(random(search|sampler)?|rs|rand|grid(search)?|sobol|qmc|lhs|(mo)?tpe|cma(es)?|smac|optuna"
    r"|hyperopt|bohb|dehb|hyperband|hb|asha|pbt|bo|gp|gpbo|bayes(ian|opt)?|botorch|hebo|turbo|skopt|nevergrad"
    r"|flaml|cfo|blendsearch|nsga(ii|iii)?|ga|de|pso|rea|evolution(ary)?|anneal(ing)?|irace)(sampler)?(?![a-z])"
)
_FITTERS = re.compile(
    r"ada(m|grad|delta|factor)|sgd|rmsprop|lbfgs|momentum|forest|smote|^(lion|lamb|lars|muon)$"
)


class Origin(NamedTuple):
    task: str | None = None
    optimiser: str | None = None
    seed: int | None = None
    source: str | None = None  # of these facts, to tell the user
    engine: str | None = None  # the sampler or facade, which names the optimiser where nothing else does

    @classmethod
    def of(cls, facts: Mapping[str, Any], source: str) -> "Origin":
        """From facts under any of their usual names. Of `sampler` and `optimizer`, the latter may be Adam."""
        known: dict[str, str] = {}
        for name, value in facts.items():
            field, text = field_named(name), str(value)
            if field and isinstance(value, str | int | float) and text:
                is_fitter = field == "optimiser" and is_fitting_method(text)
                if not is_fitter and (field not in known or (field == "optimiser" and is_searcher(text))):
                    known[field] = text
        seed = seed_in(known.get("seed", ""))
        return cls(known.get("task"), known.get("optimiser"), seed, source if known else None)

    def over(self, other: "Origin") -> "Origin":
        """These facts, and the other's where these say nothing."""
        known: dict[str, Any] = {field: fact for field, fact in self._asdict().items() if fact is not None}
        return other._replace(**known)


def field_named(name: str) -> str | None:
    spelled = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    spelled = spelled.removeprefix("user attrs ")
    return next((field for field, pattern in _FIELDS.items() if re.fullmatch(pattern, spelled)), None)


def seed_in(text: str) -> int | None:
    found = re.fullmatch(r"(?:seed|run|rep|[sr])?[ _=-]?(\d{1,18})(?:\.0)?", text, re.IGNORECASE)
    return int(found[1]) if found else None


def is_searcher(text: str) -> bool:
    """Whether it names a well-known way to search."""
    return bool(_SEARCHERS.search(text.casefold())) and not is_fitting_method(text)


def is_fitting_method(text: str) -> bool:
    """Whether it names a way to fit a model, such as Adam, which is a parameter's value."""
    return bool(_FITTERS.search(text.casefold()))
