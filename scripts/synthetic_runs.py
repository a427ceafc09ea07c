"""SMAC folders of any size for the benchmarks: sampled pipelines with made-up costs."""

import json
import random
from pathlib import Path


def write_run(folder: Path, space, trials: int, seed: int = 0) -> Path:
    rng = random.Random(seed)
    # With a small seed these would be the atlas's own references, which need no placing.
    pipelines = space.sample(trials, seed=rng.getrandbits(30), stratified=True)
    rows, trajectory, best = [], [], float("inf")
    for number in range(1, trials + 1):
        config_id, cost = (number - 1) % len(pipelines) + 1, 0.05 + rng.betavariate(2, 8)
        crashed = rng.random() < 0.03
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
