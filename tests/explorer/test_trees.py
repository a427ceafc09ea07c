import pipeemb as pe


def test_the_page_marks_the_edits_from_a_parent_and_finds_trees(evolved, open_page):
    page, line = open_page(evolved).ready(), evolved.summary.evolutions["trials"].ancestry
    trees = list(map(evolved.trials.pipeline, line["pipeline_id"]))
    page.tab.click("#best-pipeline")
    for back in (1, 2):
        edits = int(pe.tree_distances([trees[-back - 1]], [trees[-back]])[0, 0])
        assert page.text("#edits h3").startswith(f"{edits} edit") and "its parent" in page.text("#edits h3")
        marked = "#details > .tree :is(.added, .changed), #edits .removed"
        assert page.tab.locator(marked).count() == edits
        page.tab.click("#parents button")

    table = evolved.trials.to_frame()
    best = table["pipeline"] == str(evolved.trials.best.pipeline)
    queries = {
        "noise": table["Noise"],
        'not "PCA"': ~table["PCA"].astype(bool),
        "Scale feeds KNN": table["Scale feeds KNN"],
        "Drop the component Noise: the best of 9 trials with it came 64th.": table["Noise"],
        "tree size>3": table["tree size"] > 3,
        "generation=5": table["generation"] == 5,
        str(evolved.trials.best.pipeline): best,
        evolved.summary.lines()[0]: best,
    }
    for query, rows in queries.items():
        assert page.find(query).split()[0] == str(rows.sum()), query
    assert not page.texts("#narrowed") and {"Diversity", "Size"} <= set(page.texts("#curve-kind option"))
    assert not page.problems
