"""Which rows of a knowledge table are about the target dataset, and so are the oracle's alone."""

import re

from pipeemb.data import Dataset
from pipeemb.data.recognition import Recogniser
from pipeemb.errors import PipeembError, unknown
from pipeemb.knowledge.reading import read_knowledge, shipped_knowledge
from pipeemb.knowledge.table import Knowledge
from pipeemb.progress import note

_FEWEST_EQUAL_LOSSES = 10  # fewer could be equal by chance


def recognise(knowledge: Knowledge, dataset: Dataset | str) -> list[str]:
    """The table's names for this dataset, its own first. Empty if the oracle has nothing to go by."""
    return _identify(knowledge, dataset)[0]


def about_target(knowledge: Knowledge, dataset: Dataset | str) -> list[str]:
    """The rows that a fair strategy must leave out: all that are, or may be, about this dataset."""
    certain, doubtful = _identify(knowledge, dataset)
    return list(dict.fromkeys([*certain, *doubtful]))


def _identify(knowledge: Knowledge, dataset: Dataset | str) -> tuple[list[str], list[str]]:
    """Rows about this very task, and rows about the same features or perhaps the same dataset."""
    if not isinstance(dataset, Dataset):
        return _with_twins(knowledge, [_named(knowledge, str(dataset))]), []
    recogniser = Recogniser(dataset)
    signatures = _borrowed_signatures(knowledge) | dict(knowledge.signatures)
    content = [
        name for name in knowledge.datasets if name in signatures and recogniser.matches(signatures[name])
    ]
    # Without a signature of its own, a row can be tied to a file by name alone.
    namesakes = [
        name
        for name in knowledge.datasets
        if name not in knowledge.signatures and _key(name) == _key(dataset.name)
    ]
    certain = [name for name in content if recogniser.has_same_classes(signatures[name])]
    certain += [name for name in namesakes if name not in signatures]
    certain.sort(key=lambda name: name != dataset.name)
    return _with_twins(knowledge, certain), _with_twins(knowledge, content + namesakes)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+(train|training|test|data|dataset)$|[\W_]+", "", name.casefold())


def _named(knowledge: Knowledge, name: str) -> str:
    """A name as the table spells it, whatever its letter case and leading zeros."""
    if name in knowledge.datasets:
        return name
    alike = [
        known for known in knowledge.datasets if known.casefold().lstrip("0") == name.casefold().lstrip("0")
    ]
    if len(alike) != 1:
        raise unknown(f"dataset of {knowledge.name}", name, knowledge.datasets)
    return alike[0]


def _with_twins(knowledge: Knowledge, names: list[str]) -> list[str]:
    """These datasets, and any that the table holds again under another name."""
    found = list(names)
    for name in names:
        signature, row = knowledge.signatures.get(name), knowledge.filled.loc[name]
        found += [other for other, text in knowledge.signatures.items() if text == signature]
        if row.nunique() >= _FEWEST_EQUAL_LOSSES:
            found += list(knowledge.filled.index[(knowledge.filled.to_numpy() == row.to_numpy()).all(axis=1)])
    return list(dict.fromkeys(found))


def _borrowed_signatures(knowledge: Knowledge) -> dict[str, str]:
    """For rows without a signature, such as the paper's, that of the shipped dataset of the same name."""
    unsigned = [name for name in knowledge.datasets if name not in knowledge.signatures]
    if not unsigned or "classic" not in shipped_knowledge():
        return {}
    shipped = {_key(name): text for name, text in read_knowledge("classic").signatures.items()}
    return {name: shipped[_key(name)] for name in unsigned if _key(name) in shipped}


def oracle_row(knowledge: Knowledge, dataset: Dataset | str | None) -> str:
    if dataset is None:
        raise PipeembError("The oracle needs a dataset. Give a data file, or a name in the knowledge.")
    names = recognise(knowledge, dataset)
    if isinstance(dataset, Dataset):
        if not names:
            raise PipeembError(
                f"The oracle does not apply: {knowledge.name} has no dataset with the content and classes of "
                f"{dataset.name}. Choose another strategy, or measure it first with `pipeemb evaluate`."
            )
        if names[0] not in knowledge.signatures:
            note(f"{knowledge.name} has no signature for {names[0]}, so the match relies on that name.")
    return names[0]
