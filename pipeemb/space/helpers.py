"""Parameters that users never see: two kinds that inferring a space adds, and a model's own name."""

from collections.abc import Iterable, Mapping
from typing import Any

from pipeemb.space.choices import Domain, is_number, listed

USED = ":used"  # a switch that stands in for a condition that the trials do not reveal
NUMBER = ":number"  # the number under a choice such as max_depth, which is None or one of many numbers
A_NUMBER = "number"  # the value of that choice which opens it


def implied(items: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The one value of each parameter that only names the model, and is no argument of it."""
    marked = (
        item for item in items if isinstance(item.get("meta"), dict) and "pipeemb_implied" in item["meta"]
    )
    return {item["name"]: item["choices"][0] for item in marked if len(item.get("choices", ())) == 1}


def arguments_of(document: Mapping[str, Any]) -> dict[str, Any]:
    """A ConfigSpace document without its implied parameters, so that its values can go to the model."""
    names = implied(document["hyperparameters"])
    return {
        **document,
        "hyperparameters": [item for item in document["hyperparameters"] if item["name"] not in names],
        "conditions": [item for item in document["conditions"] if item.get("parent") not in names],
    }


class Helpers:
    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self.switches = [name for name in domains if name.endswith(USED)]
        self.numbers = {
            name: name + NUMBER
            for name, domain in domains.items()
            if name + NUMBER in domains and A_NUMBER in listed(domain)
        }
        self.names = {*self.switches, *self.numbers.values()}

    def fold_domains(self, domains: Mapping[str, Domain]) -> dict[str, Domain]:
        folded = {name: domain for name, domain in domains.items() if name not in self.names}
        for name, number in self.numbers.items():
            others = [choice for choice in listed(domains[name]) if choice != A_NUMBER]
            folded[name] = others + listed(domains[number]) if others else domains[number]
        return folded

    def fold(self, values: dict[str, Any]) -> dict[str, Any]:
        if not self.names:
            return values
        numbers = {name: values[number] for name, number in self.numbers.items() if number in values}
        return {name: value for name, value in values.items() if name not in self.names} | numbers

    def unfold(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return with_switches(values, self.names)


def with_switches(given: Mapping[str, Any], switches: Iterable[str]) -> dict[str, Any]:
    """A trial's values with those of the parameters that inference added."""
    values = dict(given)
    for switch in sorted(set(switches) - given.keys()):
        if switch.endswith(USED):
            values[switch] = switch.removesuffix(USED) in values
        elif is_number(values.get(name := switch.removesuffix(NUMBER))):
            values[name], values[switch] = A_NUMBER, values[name]
    return values
