from pathlib import Path

import numpy as np
import psutil
import pytest

import pipeemb as pe
from pipeemb.evaluate.workers import Job, Workers

EVEN, ODD = np.arange(0, 150, 2), np.arange(1, 150, 2)


def job(text, **options):
    return Job(pe.Pipeline.parse(text), EVEN, ODD, **options)


def outcome_of(pool, text, **options):
    [(_, outcome)] = pool.run([job(text, **options)])
    return outcome


@pytest.fixture(scope="module")
def pool(plugin):
    with Workers(pe.read_dataset("iris"), memory_limit=200, plugins=[plugin]) as workers:
        yield workers


def supervisor():
    [process] = [child for child in psutil.Process().children() if "supervisor" in " ".join(child.cmdline())]
    return process


@pytest.mark.parametrize(
    ("fault", "time_limit", "status", "cause"),
    [
        ("hang", 0.3, "timeout", "limit of 0.3 s"),
        ("eat", None, "memout", "limit of 200 MB"),
        ("segfault", None, "crashed", "signal 11"),
        ("exit", None, "crashed", "exit code 3"),
        ("raise", None, "crashed", "ValueError: not today"),
    ],
)
def test_a_fault_costs_one_evaluation_and_has_its_cause(pool, fault, time_limit, status, cause):
    before = outcome_of(pool, "Toy")
    outcome = outcome_of(pool, f"Toy(fault={fault})", time_limit=time_limit)
    assert (outcome.status, outcome.loss) == (status, None)
    assert cause in outcome.error
    assert outcome_of(pool, "Toy")[:2] == before[:2] == ("ok", pytest.approx(3 / 75))


def test_faults_leak_no_process_or_file(pool):
    outcome_of(pool, "Toy")
    watched = psutil.Process(), supervisor()
    before = [(process.num_fds(), len(process.children(recursive=True))) for process in watched]
    list(pool.run([job("Toy(fault=exit)")] * 10 + [job("Toy")]))
    assert [(process.num_fds(), len(process.children(recursive=True))) for process in watched] == before


def test_a_worker_has_one_thread_and_no_torch(pool):
    assert outcome_of(pool, "Toy(fault=threads)").error == "ValueError: 1"
    if psutil.LINUX:
        libraries = {Path(part.path).name for part in supervisor().memory_maps()}
        assert any("openblas" in name for name in libraries)
        assert not any("libtorch" in name for name in libraries)


def test_jobs_come_back_with_their_tags(pool):
    tags = [lambda: None, object()]
    assert [done.tag for done, _ in pool.run(job("Toy", tag=tag) for tag in tags)] == tags


def test_a_worker_killed_from_outside_is_replaced_without_blaming_the_job(pool, eventually, is_gone):
    outcome_of(pool, "Toy")
    [fitter] = supervisor().children()
    fitter.kill()
    eventually(lambda: is_gone(fitter))
    assert outcome_of(pool, "Toy").status == "ok"

    [fitter] = supervisor().children()
    supervisor().kill()
    assert outcome_of(pool, "Toy").status == "ok"
    eventually(lambda: is_gone(fitter))


@pytest.mark.parametrize("options", [{"workers": 0}, {"time_limit": 0}, {"memory_limit": float("nan")}])
def test_senseless_settings_are_refused(options):
    with pytest.raises(pe.PipeembError, match="must be"):
        Workers(pe.read_dataset("iris"), **options)
