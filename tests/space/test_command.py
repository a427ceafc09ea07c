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


def test_a_run_stands_for_its_space(run_cli, tmp_path):
    rows = [f"{kind},{depth},{depth / 100}" for kind in ("a", "b") for depth in range(1, 21)]
    (tmp_path / "run.csv").write_text("\n".join(["kind,depth,value", *rows]))
    status, printed, _ = run_cli("space", tmp_path / "run.csv", "--json", "--export", tmp_path / "space.py")
    assert status == 0
    assert {row["parameter"]: row["values"] for row in json.loads(printed)} == {
        "depth": "1 to 20",
        "kind": "a, b",
    }
    assert 'trial.suggest_int("depth", 1, 20)' in (tmp_path / "space.py").read_text()
    assert "Unknown space" in run_cli("space", tmp_path / "absent.db")[2]
