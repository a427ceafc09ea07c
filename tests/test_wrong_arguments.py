import pytest

import pipeemb as pe

CALLS = {
    "The atlas to load must be text or a path": pe.load_atlas,
    "The encoder to load must be text or a path": pe.load_encoder,
    "The encoder must be an Encoder or": pe.correlate,  # which must not list the space
    "The encoder must be an Encoder, not text": lambda space: pe.Atlas.fit(space, "broad"),
    "The space must be a Space, not text": lambda space: pe.train(space.name),
    "The data must be a Dataset, not text": lambda space: pe.evaluate_all(space, "iris", sample=1),
    "The file to write must be text or a path": lambda space: pe.load_encoder("classic").save(space),
}


@pytest.mark.parametrize("message", CALLS)
def test_a_name_and_its_object_are_not_mistaken_for_each_other(message):
    with pytest.raises(pe.PipeembError, match=message):
        CALLS[message](pe.load_space("broad"))
