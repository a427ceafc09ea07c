import pipeemb as pe


def test_the_page_marks_the_edits_from_a_parent_and_walks_up_to_it(evolved, open_page):
    page, line = open_page(evolved).ready(), evolved.summary.evolutions["trials"].ancestry
    trees = list(map(evolved.trials.pipeline, line["pipeline_id"]))
    page.tab.click("#best-pipeline")
    for back in (1, 2):
        edits = int(pe.tree_distances([trees[-back - 1]], [trees[-back]])[0, 0])
        assert page.text("#edits h3").startswith(f"{edits} edit") and "its parent" in page.text("#edits h3")
        marked = "#details > .tree :is(.added, .changed), #edits .removed"
        assert page.tab.locator(marked).count() == edits
        page.tab.click("#parents button")
    assert not page.problems
