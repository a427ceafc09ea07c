import json

import pipeemb as pe


def test_it_counts_each_predictor(run_cli, broad):
    status, printed, _ = run_cli("space", "broad", "--json")
    assert status == 0
    assert sum(row["pipelines"] for row in json.loads(printed)) == broad.size
    assert "69,960" in run_cli("space")[1]


def test_an_export_is_the_restricted_space_and_is_not_overwritten(run_cli, tmp_path):
    path = tmp_path / "small.json"
    _, printed, _ = run_cli("space", "classic", "--keep", "MLP", "--export", path, "--sample", 3, "--json")
    assert run_cli("space", "classic", "--export", path)[0] == 1
    smaller = pe.load_space(path)
    assert smaller.size == 53 * 72
    assert [smaller.parse(row["pipeline"]).id == row["pipeline_id"] for row in json.loads(printed)] == [
        True
    ] * 3
