import math

import numpy as np
import pytest

import pipeemb as pe
from pipeemb.space import Range
from pipeemb.space.dimension import Dimension


@pytest.mark.parametrize("order", [1, -1])
def test_a_value_has_one_position_whatever_the_order_of_its_ranges(order):
    ranges = [Range(0.01, 1, integer=False, log=True), Range(1, 100, integer=False, log=False)][::order]
    dimension = Dimension("C", ranges)
    assert dimension.place([1.0]) == dimension.positions([1.0]) == pytest.approx(0.5)


def test_numbers_come_in_order_and_then_the_words():
    dimension = Dimension("depth", [None, 8, math.inf, 2, 4, True])
    assert dimension.values == [2, 4, 8, None, math.inf, True]
    assert dimension.place([2, 8, True, "other"]) == pytest.approx([0, 0.4, 1, np.nan], nan_ok=True)


def test_a_table_keeps_types_and_leaves_inactive_values_missing(classic):
    pipelines = classic.sample(40, stratified=True)
    table = classic.table(pipelines)
    for row, pipeline in enumerate(pipelines):
        values = {name: column.values[row] for name, column in table.items() if column.active[row]}
        assert repr(sorted(values.items())) == repr(sorted(classic.params(pipeline).items()))


def test_a_run_stands_for_its_space_wherever_one_is_asked_for(tmp_path, run_cli):
    run = tmp_path / "run.csv"
    run.write_text("rate,loss\n" + "".join(f"{at / 10},{1 / at}\n" for at in range(1, 9)))
    assert pe.read_trials(run, space=run).space.key == pe.load_space(run).key
    assert "Unknown space" not in run_cli("evaluate", "iris", "--space", run)[2]
