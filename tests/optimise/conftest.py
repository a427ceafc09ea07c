import math
import time
from collections import deque
from pathlib import Path
from random import Random
from types import SimpleNamespace

import psutil
import pytest

from pipeemb.evaluate.workers import Outcome
from pipeemb.optimise.loop import Loop
from pipeemb.optimise.plan import Budget, Plan
from pipeemb.optimise.stages import Stages
from pipeemb.trials import Run
from pipeemb.trials.store import Store


def planted_loss(pipeline, fold):
    """Each choice has its own effect, the predictor the largest, under noise and a fold's difficulty."""
    effects = [Random(f"{name}={value}").random() for name, value in pipeline.settings().items()]
    merit = 0.2 * Random(pipeline.predictor).random() + 0.2 * sum(effects) / len(effects)
    return merit + 0.02 * fold + 0.01 * Random(f"{pipeline.id} {fold}").random()


class TableFits:
    """Answers from a function, so that the optimiser is tested over hundreds of fits in a moment."""

    seed = 0

    def __init__(self, loss, folds, size, stop_after, samples, duration):
        self.stages, self.made, self._duration = Stages(folds, 27_000, samples), [], duration
        self.workers = SimpleNamespace(pending=0, size=size, time_limit=60)
        self._loss, self._stop_after, self._queue, self._rng = loss, stop_after, deque(), Random(0)

    def wait_for_workers(self):
        return 0.0

    def submit(self, pipeline, fold, seconds_left):
        self._queue.append((pipeline, fold))
        self.workers.pending += 1

    def next_done(self):
        if len(self.made) >= self._stop_after:
            raise KeyboardInterrupt
        self._rng.shuffle(self._queue)
        pipeline, fold = self._queue.popleft()
        self.workers.pending -= 1
        self.made.append((pipeline.id, fold))
        loss = self._loss(pipeline, fold)
        return (
            pipeline,
            fold,
            Outcome("crashed" if loss is None else "ok", loss, self._duration(pipeline, fold)),
        )


@pytest.fixture
def planted():
    return planted_loss


@pytest.fixture
def simulate():
    """Run the real loop, race and store on a known loss. Returns the Trials, the info and the fits made."""
    return _simulate


def _simulate(
    space,
    trials=None,
    *,
    store=None,
    name="run",
    loss=planted_loss,
    why_invalid=lambda _: None,
    folds=5,
    workers=1,
    seed=0,
    optimiser="forest",
    seconds=None,
    spent=0.0,
    stop_after=math.inf,
    samples=(),
    duration=lambda *_: 10.0,
    **plan,
):
    store = store or Store(None, space, {})
    run = store.open_run(Run(name, space, seconds=spent, tool="pipeemb" if samples else None), {})
    fits = TableFits(loss, folds, workers, stop_after, samples, duration)
    fits.why_invalid = why_invalid
    loop = Loop(run, Plan(space, seed, optimiser, **plan), Budget(trials, seconds), fits, store)
    try:
        info = loop.run(lambda *_: None).info
    except KeyboardInterrupt:
        info = {"ended": "interrupted"}
    return SimpleNamespace(trials=store.read().select(name), info=info, made=fits.made)


@pytest.fixture(scope="session")
def plugin():
    return str(Path(__file__).with_name("toy_plugin.py"))


@pytest.fixture
def toy_space(tmp_path):
    """Write a grammar of Toy estimators, and return its path."""

    def write(fault="none", k="RANDINT(1,40)", pause="0.0"):
        path = tmp_path / "toy.bnf"
        path.write_text(
            f"<pipeline> ::= Toy <fault> <k> <pause>\n<fault> ::= {fault}\n<k> ::= {k}\n<pause> ::= {pause}\n"
        )
        return path

    return write


@pytest.fixture
def fit_log(tmp_path, monkeypatch):
    """Returns the fits that Toy has started so far, each as the words of its line."""
    path = tmp_path / "fits.log"
    path.touch()
    monkeypatch.setenv("TOY_LOG", str(path))
    return lambda: [tuple(line.split()) for line in path.read_text().splitlines()]


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)

    return wait


@pytest.fixture
def is_gone():
    def check(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return check
