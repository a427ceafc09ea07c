"""SMAC folders of any size for the benchmarks: sampled pipelines with made-up costs, which their values
explain in part.
"""

import json
import random
from functools import cache
from pathlib import Path


@cache
def effect(name: str) -> float:
    """From 0 to 1, and mostly small, so that a few choices matter most."""
    return random.Random(name).random() ** 3


def cost_of(pipeline, rng: random.Random) -> float:
    effects = [
        effect(node.label) if node.position is None else effect(node.name) * node.position
        for node in pipeline.walk()
    ]
    return 0.05 + 0.5 * sum(effects) / len(effects) + 0.1 * rng.betavariate(2, 8)


def write_run(folder: Path, space, trials: int, seed: int = 0) -> Path:
    rng = random.Random(seed)
    # With a small seed these would be the atlas's own references, which need no placing.
    pipelines = space.sample(trials, seed=rng.getrandbits(30), stratified=True)
    rows, trajectory, best = [], [], float("inf")
    for number in range(1, trials + 1):
        config_id = (number - 1) % len(pipelines) + 1
        cost, crashed = cost_of(pipelines[config_id - 1], rng), rng.random() < 0.03
        rows.append([config_id, None, 0, None, cost, rng.random(), 1 + crashed, number, number + 1, {}])
        if cost < best and not crashed:
            best = cost
            trajectory.append({"config_ids": [config_id], "costs": [cost], "trial": number})
    files = {
        "runhistory": {"data": rows, "configs": dict(enumerate(map(space.to_config, pipelines), 1))},
        "intensifier": {"trajectory": trajectory},
        "configspace": space.configspace_dict(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder
