import pytest

import pipeemb as pe


@pytest.fixture(scope="session")
def shipped():
    return pe.load_encoder("classic")


@pytest.fixture
def grammar(tmp_path):
    def load(text):
        (tmp_path / "small.bnf").write_text(text)
        return pe.load_space(tmp_path / "small.bnf")

    return load
