"""Smaller grammars from larger ones. A copied rule keeps the name after its last dot, so ids stay."""

from collections.abc import Iterator

from pipeemb.space import grammar
from pipeemb.space.grammar import Alternative, Rules, Symbol

_FEATURES = "features"


def last_terminals(rules: Rules, rule: str) -> list[str]:
    """The terminals that can be the last node of what a rule derives, in the order written."""
    optional = grammar.nullable(rules)
    found: dict[str, None] = {}
    pending, seen = [Symbol(rule, is_rule=True)], set()
    while pending:
        symbol = pending.pop()
        if not symbol.is_rule:
            found[symbol.text] = None
        elif symbol not in seen:
            seen.add(symbol)
            ends = [
                ending[0] if grammar.makes_node(ending) else ending[-1]
                for alternative in rules[symbol.text]
                for ending in _endings(alternative, optional)
            ]
            pending += reversed(ends)
    return [terminal for terminal in found if not grammar.read_range(terminal)]


def _endings(alternative: Alternative, optional: set[str]) -> Iterator[Alternative]:
    """The alternative, and what is left of it each time that its last symbol derives nothing."""
    while alternative:
        yield alternative
        last = alternative[-1]
        if grammar.makes_node(alternative) or not last.is_rule or last.text not in optional:
            return
        alternative = alternative[:-1]


def without(rules: Rules, as_last: set[str] | None, culled: set[str]) -> Rules:
    """Drop `as_last` as the last step and `culled` inside it; with None, drop `culled` everywhere."""
    optional = grammar.nullable(rules)
    touched = grammar.rules_where(
        rules, lambda symbols, found: any(s.text in (found if s.is_rule else culled) for s in symbols)
    )
    last, inside = _fresh_prefix(rules, "kept"), _fresh_prefix(rules, "inner")

    def within(alternative: Alternative) -> Iterator[Alternative]:
        if not any(symbol.text in culled for symbol in alternative if not symbol.is_rule):
            yield tuple(
                Symbol(inside + s.text, True) if s.is_rule and s.text in touched else s for s in alternative
            )

    def at_the_end(alternative: Alternative) -> Iterator[Alternative]:
        if grammar.makes_node(alternative):
            yield from () if alternative[0].text in (as_last or ()) else within(alternative)
            return
        for *before, end in _endings(alternative, optional):
            if end.is_rule or end.text not in (as_last or ()):
                yield *before, Symbol(last + end.text, True) if end.is_rule else end

    copies = dict(rules)
    for name, alternatives in rules.items():
        copies[inside + name] = tuple(new for old in alternatives for new in within(old))
        copies[last + name] = tuple(new for old in alternatives for new in at_the_end(old))
    start = next(iter(rules))
    kept = grammar.pruned(copies, (inside if as_last is None else last) + start)
    return _with_first_names(_with_first_names(kept, last), inside)


def with_steps(rules: Rules, steps: list[tuple[str, Alternative]]) -> Rules:
    """A grammar whose pipelines have just these steps, each given by its role and its alternative."""
    prefix = _fresh_prefix(rules, "fixed")
    fixed: Rules = {f"{prefix}{index}.{role}": (written,) for index, (role, written) in enumerate(steps, 1)}
    start = prefix + "pipeline"
    return grammar.pruned({**rules, **fixed, start: (tuple(Symbol(name, True) for name in fixed),)}, start)


def with_counts(rules: Rules, columns: int) -> Rules:
    """Turn each share in a `features` rule into a whole number of columns."""

    def count(symbol: Symbol) -> Symbol:
        is_share = not symbol.is_rule and "." in symbol.text and symbol.text.replace(".", "", 1).isdecimal()
        return Symbol(str(max(1, int(float(symbol.text) * columns + 0.5)))) if is_share else symbol

    return {
        name: tuple(dict.fromkeys(tuple(map(count, alternative)) for alternative in alternatives))
        if grammar.child_name(name) == _FEATURES
        else alternatives
        for name, alternatives in rules.items()
    }


def _fresh_prefix(rules: Rules, word: str) -> str:
    while any(name.startswith(f"{word}.") for name in rules):
        word += "_"
    return f"{word}."


def _with_first_names(rules: Rules, prefix: str) -> Rules:
    """Give a copy the name of its original, where the original is no longer used."""
    renamed = {name: name.removeprefix(prefix) for name in rules if name.removeprefix(prefix) not in rules}

    def rename(symbol: Symbol) -> Symbol:
        return Symbol(renamed.get(symbol.text, symbol.text), True) if symbol.is_rule else symbol

    return {
        renamed.get(name, name): tuple(tuple(map(rename, alternative)) for alternative in alternatives)
        for name, alternatives in rules.items()
    }
