"""What a tree is made of: its components, which of them feeds which, and their settings."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from pipeemb.pipeline import Node, Pipeline
from pipeemb.space.choices import typed

SEQUENCE = "Pipeline"  # a component whose inputs run one after another
CONSTANT = "constant"  # the setting of a component that is given a bare number
_FEEDS = " feeds "


class Anatomy(NamedTuple):
    """Each list has its repeats, and begins at the root."""

    root: str | None  # the component whose output is the pipeline's
    components: list[str]
    links: list[tuple[str, str]]  # a component, and the one that it feeds
    settings: list[tuple[str, str]]  # a name such as `KNN.weights`, and its value


def anatomy(pipeline: Pipeline) -> Anatomy:
    steps = [step for step in pipeline.steps if not is_free_setting(step, pipeline.steps)]
    found = Anatomy(steps[-1].value if steps else None, [], [], [])
    for step in reversed(steps):
        _add(step, found)
    found.links.extend((first.value, second.value) for first, second in pairwise(steps))
    found.settings.extend(
        (setting_name("", step), step.value) for step in pipeline.steps if step not in steps
    )
    return found


def is_setting(child: Node) -> bool:
    """Whether a component's child is a value, and no component that feeds it or that it holds."""
    return not child.children and (bool(child.name) or not isinstance(typed(child.value), str))


def is_free_setting(step: Node, steps: Sequence[Node]) -> bool:
    """Whether a step is a value of the whole pipeline, as in `rate=0.1 -> add(x, y)`."""
    if not is_setting(step):
        return False
    return not isinstance(typed(step.value), str) or not all(other.name for other in steps)


def setting_name(owner: str, node: Node) -> str:
    return f"{owner}.{node.name}" if owner and node.name else node.name or CONSTANT


def link_name(link: tuple[str, str]) -> str:
    return _FEEDS.join(link)


def linked_by(name: str) -> list[str]:
    """The two components of a link's name, and none of any other."""
    return name.split(_FEEDS) if _FEEDS in name else []


def _add(node: Node, found: Anatomy) -> None:
    found.components.append(node.value)
    inputs = []
    for child in node.children:
        is_value = is_setting(child)
        if is_value or child.name:
            found.settings.append((setting_name(node.value, child), child.value))
        if not is_value:
            inputs.append(child)
    for child, after in pairwise([*inputs, node]):
        in_line = node.value == SEQUENCE or (child.name and child.name == after.name)
        found.links.append((child.value, after.value if in_line else node.value))
        _add(child, found)
