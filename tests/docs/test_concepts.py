import doctest
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "concepts.md"


def test_the_worked_example_prints_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIPEEMB_CACHE", str(tmp_path / "cache"))
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.S | re.M)
    (grammar,) = [block for language, block in blocks if language == "bnf"]
    Path("small.bnf").write_text(grammar)
    session = "\n".join(block for language, block in blocks if language == "pycon")
    example = doctest.DocTestParser().get_doctest(session, {}, PAGE.name, None, 0)

    failed, attempted = doctest.DocTestRunner().run(example, clear_globs=False)

    assert (failed, attempted) == (0, session.count(">>>"))
    assert all(pipeline in example.globs["atlas"].space for pipeline in example.globs["space"])
    assert Path("culled.png").stat().st_size
