"""What a column's name suggests. A name is one piece of evidence, beside the values and the order."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Those of the first kind are never below zero, so their sign shows whether someone has negated them.
_ERRORS = _set("logloss error err mse rmse mae mape smape msle rmsle rmspe mase perplexity ppl wer cer fid")
_ERRORS |= _set("brier bbrier mbrier crossentropy ce mlogloss merror deviance mmce")
_SHARES = _set("accuracy acc auc auroc auprc aucpr prauc f1 f2 fscore fmeasure iou dice bleu rouge ndcg mrr")
_SHARES |= _set("ap roc bacc cindex")
_LOWER = _ERRORS | _set("loss cost regret nll aic bic crps bouldin")
_HIGHER = _SHARES | _set("r2 rsq reward return gini silhouette psnr ssim")
# Reported beside a headline score, but seldom the one that was tuned for.
_HIGHER_ASIDE = _set("precision prec recall sensitivity specificity sens spec kappa kap mcc")
_EITHER = _set("value values objective result metric target y fitness performance")
_METRICS = _LOWER | _HIGHER | _HIGHER_ASIDE | _EITHER | {"score"}

VALIDATION, UNSTATED, TEST, TRAINING = range(4)
SPLITS = {
    **dict.fromkeys(_set("val valid validation validate cv dev eval oob oof"), VALIDATION),
    **dict.fromkeys(_set("test testing holdout"), TEST),
    **dict.fromkeys(_set("train training tr"), TRAINING),
}
_DEVIATIONS = _set("std sd stdev stddev var variance sem se ci")
_CHANGES = _set("drop reduction decrease increase gain improvement minus")  # of a metric, either way
_SPREADS = _DEVIATIONS | _set("gap diff delta")
_QUALIFIERS = _SPREADS.union(SPLITS) | _set(
    "mean avg average median best final last min max macro micro weighted balanced bal binary top at mn neg "
    "negative log rate root squared absolute percent pct cross pr hold out set overall classif regr surv"
)
_SETTINGS = _set(
    "lr eta learning batch bs depth width layers layer units neuron neurons hidden dropout momentum decay "
    "alpha beta gamma lambda epsilon eps c k degree kernel solver penalty optimizer optimiser opt "
    "activation criterion estimators leaves leaf neighbors neighbours subsample colsample filters heads "
    "dim reg regularization l1 l2 weight weights scale threshold tol patience smoothing margin coef "
    "temperature warmup scheduler features epochs iterations model learner classifier regressor "
    "estimator algorithm architecture arch backbone method scaler wd sigma noise strength fraction"
)
_OUTCOMES = _set(
    "best final last actual stopped trained completed used run ran total params parameters flops memory "
    "mb gb throughput count epoch converged overfit"
)
_LABELS = _set("name id uuid hash label tag tags path dir file checkpoint url description trial run")
_TIMES = _set("time duration seconds second secs sec runtime elapsed walltime latency minutes hours")
SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|avg|median):?", re.IGNORECASE)
SECONDS_IN = {"ms": 1e-3, "s": 1, "m": 60, "min": 60, "mins": 60, "minutes": 60, "h": 3600, "hours": 3600}

_ROLES = {
    "trial": r"(trial|config(uration)?|exp(eriment)?|eval(uation)?|job|combination|combo|candidate)"
    r"( ?(id|no|nr|num|number|index|idx))?|model (id|no|num|number|index)|number|no|nr|t?id|index|idx|",
    "step": r"((global|train(ing)?) )?(step|iter(ation)?)|round",
    "run": r"run( ?(id|name|no|num|number))?|study( name)?",
    "status": r"(trial |run )?(status|state)",
    "feasible": r"(is )?feasible",
    "fold": r"(cv )?fold( (id|no|num|number|index|idx))?|split|instance",
    "seed": r"(random )?seed|random state|rep(eat|etition|licate)?",
    "budget": r"budget|fidelity",
    "epoch": r"epoch",
    "rank": r"rank(ing)?( .*)?",
    "message": r"(error )?(message|msg)|exception|traceback|error",
    "ignored": r"date( ?time.*)?|timestamp|(start|end)( ?time)?|(note|comment|remark)s?|\w+ attrs .*"
    r"|(user|owner|author|person|host|machine)( ?name)?|\w+ by|ensemble weight"
    r"|eval metric",
}
_STATUSES = {
    "ok": "ok|success(ful| but .*)?|succeeded|completed?|finished|done|terminated|donotadvance|",
    "crashed": "crash(ed)?|fail(ed|ure)?|error(ed)?|abort(ed)?|killed|diverged|corrupted|stale",
    "timeout": "timed? ?out|capped",
    "memout": "mem(ory)? ?out|oom|out of memory",
    "invalid": "invalid",
    "infeasible": "infeasible",
    "pruned": "pruned|(early )?stop(ped)?|cancell?ed|abandoned|preempt(ed|ing)|skipped|interrupted",
    "running": "running|waiting|pending|scheduled|queued|candidate|staged|dispatched|evaluating|paused|new"
    "|suspended|in progress|submitted",
}
STATUS_WORDS = tuple(_STATUSES)


class Metric(NamedTuple):
    """A name read as that of a result."""

    maximised: bool | None
    split: int  # the rows that it was measured on
    sure: bool  # every word belongs in a metric's name, unlike in `min_split_loss`
    generic: bool  # as `value`, `cost` or `precision`, which parameters are called too
    detail: bool  # a spread, or one fold's share
    aside: bool


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    name = re.sub(r"\bmAP|m?IoU", lambda found: found[0].lstrip("m").upper(), name)
    name = re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold()
    name = re.sub(r"(?<![a-z])r[ _^-]?(2|squared?)", "r2", name)
    name = re.sub(r"(?<![a-z])(val|test|train)(?=acc|loss|err|auc)", r"\1 ", name)
    return tuple(re.findall(r"[^\W_]+", name))


def metric(name: str, sign: int = 0) -> Metric | None:
    """None unless the name speaks of a metric or of the rows measured. `sign` is that of all the values."""
    said = {word if word in _METRICS else word.rstrip("0123456789") for word in words(name)} - {""}
    named, splits = said & _METRICS, [SPLITS[word] for word in said if word in SPLITS]
    sure = bool(named) and said <= _METRICS | _QUALIFIERS
    if not (named or splits) or (not sure and (is_time(name) or (said - {"model"}) & _SETTINGS)):
        return None
    if not (sure or splits) and said & {"min", "max"}:
        return None  # a limit
    maximised = False if named & _LOWER else True if named - _EITHER else None
    if said & _CHANGES or re.match(r"1 ?[-−] ?[^\W\d]", name):
        maximised = None
    unsigned = ("loss" in said if "log" in said else named & (_ERRORS | _SHARES)) and not said & _SPREADS
    negated = sign < 0 if sign and unsigned else bool(said & {"neg", "negative"})
    return Metric(
        maximised=None if maximised is None else maximised != negated,
        split=min(splits, default=UNSTATED),
        sure=sure,
        generic=said <= _EITHER or said in ({"cost"}, {"precision"}),
        detail=bool(said & {*_SPREADS, "fold", "split", "class"}),
        aside=bool(named & _HIGHER_ASIDE) and "average" not in said,
    )


def is_result(name: str) -> bool:
    """True of `val_loss`, but not of the parameter `min_split_loss`."""
    return (read := metric(name)) is not None and read.sure


def is_deviation(name: str) -> bool:
    """True of `std_err` and `loss_sd`, which say how sure a score is."""
    return bool(_DEVIATIONS.intersection(words(name))) or words(name)[:2] == ("standard", "error")


def is_time(name: str) -> bool:
    """True of `fit time (s)`, but not of `time_steps` or `max_time`."""
    said = [word for word in words(name) if word not in SECONDS_IN or word in _TIMES]
    while said[-1:] and said[-1] in _set("taken total spent mean avg std train fit val test marginal"):
        said.pop()
    ends = said and (said[-1] in _TIMES or re.search(r"time$|\btime per\b", " ".join(said)))
    return bool(ends) and not {"max", "limit", "budget"} & set(said)


def is_setting(name: str) -> bool:
    return name in _SETTINGS or not _SETTINGS.isdisjoint(word.rstrip("0123456789") for word in words(name))


def is_outcome(name: str) -> bool:
    return bool(_OUTCOMES.intersection(words(name)))


def is_label(name: str) -> bool:
    return bool(_LABELS.intersection(words(name)[-1:]))


def suggested_role(name: str) -> str | None:
    spelled = " ".join(words(name))
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, spelled)), None)


def status(cell: str) -> str | None:
    spelled = " ".join(words(cell.rpartition(".")[2] if cell[:1].isalpha() else cell))
    meanings = (meaning for meaning, pattern in _STATUSES.items() if re.fullmatch(pattern, spelled))
    return None if cell[:1].isdigit() else next(meanings, None)
