"""A space as the files that other optimisers take."""

import json

from pipeemb.progress import note
from pipeemb.space.base import Space
from pipeemb.space.exports.optuna import optuna_code
from pipeemb.space.exports.sklearn import TooManyCases, sklearn_code
from pipeemb.space.trees import TreeSpace

__all__ = ["configspace_json", "file_names", "optuna_code", "sklearn_code", "space_files"]


def configspace_json(space: Space) -> str:
    """No other tool has a form for a run's own trees, so their space is written as we store it."""
    if (shallow := space.shallow()) is not space:
        note(f"This holds only the shallower pipelines of {space.name}, as ConfigSpace cannot nest deeper.")
    return (
        json.dumps(space.to_dict() if isinstance(space, TreeSpace) else shallow.portable_dict(), indent=1)
        + "\n"
    )


def file_names(stem: str) -> list[str]:
    """All that `space_files` can return."""
    return [f"{stem}.json", f"{stem}_widened.json", f"{stem}_optuna.py", f"{stem}_sklearn.py", f"{stem}.bnf"]


def space_files(stem: str, space: Space, widened: Space | None = None) -> dict[str, str]:
    """By file name, the space for ConfigSpace, Optuna and scikit-learn, with `widened` as a stated choice.

    scikit-learn knows no conditions, so a space with very many branches has no file for it.
    """
    plain, wide, optuna, sklearn, grammar = file_names(stem)
    if isinstance(space, TreeSpace):
        return {plain: configspace_json(space)}
    if space.is_recursive:  # no list of parameters holds all of it
        return {grammar: space.to_bnf()}
    widened = None if widened is None or widened.key == space.key else widened
    files = {plain: configspace_json(space)} | ({wide: configspace_json(widened)} if widened else {})
    files[optuna] = optuna_code(space, widened)
    try:
        files[sklearn] = sklearn_code(space, widened)
    except TooManyCases as error:
        note(f"There is no {sklearn}. {error}")
    return files
