import pytest
from ConfigSpace import ConfigurationSpace
from smac import Scenario
from smac.runhistory import RunHistory

import pipeemb as pe


@pytest.mark.parametrize(("folder", "run", "space"), [("smac3_output", "wine/0", "wine"), ("full",) * 3])
def test_a_lone_run_and_its_space_get_the_name_that_the_user_chose(tmp_path, folder, run, space):
    configspace = ConfigurationSpace({"x": (0.0, 1.0)})
    scenario = Scenario(configspace, name="wine", output_directory=tmp_path / folder)
    scenario.save()
    history = RunHistory()
    history.add(configspace.get_default_configuration(), 0.5, seed=0)
    history.save(scenario.output_directory / "runhistory.json")
    trials = pe.read_trials(tmp_path / folder)
    assert (*trials.runs, trials.space.name) == (run, space)
