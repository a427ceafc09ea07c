"""Input past each stated limit, and input of ten times the usual size, under caps on memory and time."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

MEMORY_CAP, SECONDS_CAP = 6 * 2**30, 120


def conditional_space(models, each):
    names = [(f"m{model}", f"m{model}:p{index}") for model in range(models) for index in range(each)]
    choice = {"type": "categorical", "name": "model", "choices": [f"m{model}" for model in range(models)]}
    ranges = [{"type": "uniform_float", "name": name, "lower": 0, "upper": 1} for _, name in names]
    conditions = [{"type": "EQ", "child": name, "parent": "model", "value": model} for model, name in names]
    return json.dumps({"hyperparameters": [choice, *ranges], "conditions": conditions})


def grammar(predictors):
    models = " | ".join(f"M{m} " + " ".join(f"<m{m}.p{p}>" for p in range(5)) for m in range(predictors))
    values = "".join(f"<m{m}.p{p}> ::= 1 | 2 | 3 | 4\n" for m in range(predictors) for p in range(5))
    return f"<start> ::= {models}\n{values}"


def table(rows, header, row):
    rng = Random(0)
    return "\n".join([header, *(row(rng) for _ in range(rows))])


def trials(rows):
    return table(rows, "model,C,loss", lambda r: f"m{r.randrange(9)},{r.random():.6f},{r.random():.4f}")


def dataset(rows):
    header = ",".join([*(f"x{column}" for column in range(14)), "class"])
    return table(
        rows, header, lambda r: ",".join([*(f"{r.random():.4f}" for _ in range(14)), r.choice("ab")])
    )


def chain(rules, body):
    return (
        "".join(f"<r{i}> ::= {body.format(f'<r{i + 1}>')}\n" for i in range(rules)) + f"<r{rules}> ::= x | y"
    )


SPACE, RUN, DATA = "pe.load_space(path).sample(10_000)", "pe.read_trials(path)", "pe.read_dataset(path)"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
# What it is, its file's name, its text or its size in bytes, the call, and whether it must be refused.
CASES = [
    ("A grammar of 3 MB", "a.bnf", lambda: "<a> ::= x" + " | x" * 750_000, SPACE, True),
    ("Rules nested 4,000 deep", "a.bnf", lambda: chain(4000, "x {0}"), SPACE, True),
    ("Pipelines of 2^60 steps", "a.bnf", lambda: chain(60, "{0} {0}"), SPACE, True),
    ("A ConfigSpace of 20,000 parameters", "a.json", lambda: conditional_space(2000, 10), SPACE, True),
    ("JSON nested 1,000,000 deep", "a.json", lambda: "[" * 10**6, SPACE, True),
    ("YAML whose aliases expand 2^60 times", "a.yaml", lambda: ALIASES, SPACE, True),
    ("A run of 1,100,000 trials", "a.csv", lambda: trials(1_100_000), RUN, True),
    ("A run's file of 2 GB", "a.csv", lambda: 2 * 10**9, RUN, True),
    ("A dataset's file of 2 GB", "a.csv", lambda: 2 * 10**9, DATA, True),
    ("A grammar of 300 predictors, 10,000 samples", "a.bnf", lambda: grammar(300), SPACE, False),
    (
        "A ConfigSpace of 9,001 parameters, 10,000 samples",
        "a.json",
        lambda: conditional_space(900, 10),
        SPACE,
        False,
    ),
    ("A run of 200,000 trials", "a.csv", lambda: trials(200_000), RUN, False),
    ("A dataset of 330,000 rows and 15 columns", "a.csv", lambda: dataset(330_000), DATA, False),
]


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))


def measure(path, call):
    code = f"import pipeemb as pe\npath = {str(path)!r}\ntry: {call}\nexcept pe.PipeembError as e: print(e)"
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, preexec_fn=cap
    ) as child:
        refusal = child.stdout.read().strip().replace(str(path), path.name)
        _, status, usage = os.wait4(child.pid, 0)
    return status, refusal, time.perf_counter() - started, usage


def main():
    wrong = 0
    for what, name, make, call, too_large in CASES:
        with tempfile.TemporaryDirectory() as folder:
            path, content = Path(folder, name), make()
            path.write_text(content if isinstance(content, str) else "a,b\n")
            if isinstance(content, int):
                os.truncate(path, content)
            del content
            status, refusal, seconds, usage = measure(path, call)
        wrong += bool(status) or bool(refusal) != too_large
        cost = f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} CPU), {usage.ru_maxrss / 1024:.0f} MB"
        print(f"{what}: {cost}. {'FAILED' if status else refusal or 'Read.'}", flush=True)
    sys.exit(wrong)


if __name__ == "__main__":
    main()
