"""Reading and writing BNF text."""

import difflib
import re
from collections.abc import Iterator

from pipeemb.errors import PipeembError
from pipeemb.space import grammar
from pipeemb.space.grammar import Alternative, Rules, Symbol

MAX_CHARACTERS = 2_000_000
MAX_RULES = 5_000

_RULE = r"<(?P<rule>[^<>|\n]+)>"
_HEAD = re.compile(rf"\s*{_RULE}\s*(?P<sign>::=|(?::=+|::?|=|->|→)(?=\s|<|$))")
_BARE = r"[^\s|<>'\"#\u2018\u2019\u201c\u201d]+"
_TOKEN = re.compile(
    rf"""{_RULE} | (?P<bar>\|) | (?P<comment>\#.*)
    | (?P<quoted>'[^']*' | "[^"]*" | [\u2018\u2019][^\u2019]*\u2019 | [\u201c\u201d][^\u201d]*\u201d)
    | (?P<bare>(?i:(?:RAND|LOG)(?:INT|FLOAT))\s*\([^()]*\) | {_BARE}) | (?P<stray>\S)""",
    re.VERBOSE,
)
_EBNF = re.compile(r"[\[\](){}*+?]+")
_RANGE_START = re.compile(r"(RAND|LOG)(INT|FLOAT)\b", re.IGNORECASE)
_BAR = Symbol("|", is_rule=True)
_EMPTY = Symbol("")


def read_bnf(text: str, source: str) -> Rules:
    """The rules that the start rule uses. It is the one named `start`, or else the first."""
    if len(text) > MAX_CHARACTERS:
        raise PipeembError(f"{source}: a grammar may have {MAX_CHARACTERS:,} characters. Use ranges.")
    bodies: dict[str, list[tuple[int, Symbol]]] = {}
    defined: dict[str, int] = {}
    body = None
    for number, line in enumerate(text.splitlines(), start=1):
        where = f"{source}:{number}"
        if head := _HEAD.match(line):
            name = _new_rule(head, defined, where)
            defined[name] = number
            body = bodies[name] = []
            line = line[head.end() :]
        elif body is None and not re.match(r"[^#]*(<|::=|\|)", line):
            continue  # a title or a comment above the first rule
        elif body is None:
            raise PipeembError(f"{where}: expected a rule. Write it as <name> ::= first | second.")
        body += [(number, symbol) for symbol in _symbols(line, where)]
    if not bodies:
        raise PipeembError(f"{source}:1: there is no rule. Write one as <name> ::= first | second.")
    _require_defined(bodies, source)
    rules = {name: tuple(_alternatives(body, name, source, defined[name])) for name, body in bodies.items()}
    return _usable(rules, source, defined)


def _new_rule(head: re.Match[str], defined: dict[str, int], where: str) -> str:
    name = head["rule"].strip()
    if head["sign"] != "::=":
        raise PipeembError(f"{where}: <{name}> is followed by {head['sign']!r}. Define a rule with '::='.")
    if name in defined:
        raise PipeembError(
            f"{where}: <{name}> is already defined on line {defined[name]}. Join them with '|'."
        )
    if len(defined) == MAX_RULES:
        raise PipeembError(
            f"{where}: a grammar may have {MAX_RULES:,} rules. Share rules between components."
        )
    return name


def _symbols(line: str, where: str) -> Iterator[Symbol]:
    tokens = list(_TOKEN.finditer(line))
    # After a symbol, #' is a quoted '#' that lost its first quote; as a comment it would hide the rest.
    half_quoted = any(re.match("#['\"]", token["comment"] or "") for token in tokens[1:])
    if half_quoted or any(token["stray"] not in (None, "<", ">") for token in tokens):
        raise PipeembError(f"{where}: a quote is not balanced. Add the missing one.")
    for token in tokens:
        if token["stray"]:
            near = line[max(0, token.start() - 10) : token.end() + 20].strip()
            raise PipeembError(
                f"{where}: stray {token['stray']!r} in {near!r}. Write a rule as <name>, or quote a terminal."
            )
        if token["rule"]:
            yield Symbol(token["rule"].strip(), is_rule=True)
        elif token["bar"]:
            yield _BAR
        elif token["quoted"]:
            yield _terminal(token["quoted"][1:-1].strip(), where)
        elif token["bare"]:
            yield _bare_terminal(token["bare"], where)


def _bare_terminal(text: str, where: str) -> Symbol:
    if "::=" in text:
        raise PipeembError(f"{where}: '::=' must follow a <name> at the start of a line. Mend the name.")
    if _EBNF.fullmatch(text):
        raise PipeembError(
            f'{where}: {text!r} is EBNF. Write an optional part as a rule with a "" alternative, '
            "or quote it if it is a terminal."
        )
    return _EMPTY if text == "ε" else _terminal(text, where)


def _terminal(text: str, where: str) -> Symbol:
    try:
        if grammar.read_range(text) is None and _RANGE_START.match(text):
            raise ValueError("it needs its bounds in brackets")
    except ValueError as error:
        raise PipeembError(f"{where}: {text} is no range: {error}. Write it as in RANDINT(1,10).") from None
    return Symbol(text)


def _require_defined(bodies: dict[str, list[tuple[int, Symbol]]], source: str) -> None:
    for body in bodies.values():
        for line, symbol in body:
            if symbol.is_rule and symbol is not _BAR and symbol.text not in bodies:
                close = difflib.get_close_matches(symbol.text, bodies, n=1)
                remedy = (
                    f"Add a rule for it, or did you mean <{close[0]}>?" if close else "Add a rule for it."
                )
                raise PipeembError(f"{source}:{line}: <{symbol.text}> has no rule. {remedy}")


def _alternatives(body: list[tuple[int, Symbol]], name: str, source: str, line: int) -> Iterator[Alternative]:
    symbols: list[Symbol] = []
    for number, symbol in [*body, (body[-1][0] if body else line, _BAR)]:
        if symbol is not _BAR:
            symbols.append(symbol)
        elif symbols:
            yield tuple(written for written in symbols if written != _EMPTY)
            symbols = []
        else:
            raise PipeembError(
                f"{source}:{number}: <{name}> has a blank alternative. Remove the extra '|', "
                'or write "" if it stands for nothing.'
            )


def _usable(rules: Rules, source: str, defined: dict[str, int]) -> Rules:
    start = next((name for name in rules if name.lower() == "start"), next(iter(rules)))
    ending = grammar.productive(rules)
    if endless := [name for name in grammar.reachable(rules, [start]) if name not in ending]:
        raise PipeembError(
            f"{source}:{defined[endless[-1]]}: <{endless[-1]}> never ends. "
            "Give it an alternative that does not lead back to it."
        )
    if start in grammar.nullable(rules):
        raise PipeembError(f"{source}:{defined[start]}: <{start}> can be empty. A pipeline needs a step.")
    return grammar.pruned(rules, start)


def write_bnf(rules: Rules) -> str:
    lines = []
    for name, alternatives in rules.items():
        written = [" ".join(map(_write_symbol, alternative)) or '""' for alternative in alternatives]
        joint = " | " if all(len(alternative) < 2 for alternative in alternatives) else "\n    | "
        lines.append(f"<{name}> ::= {joint.join(written)}\n")
    return "".join(lines)


def _write_symbol(symbol: Symbol) -> str:
    if symbol.is_rule:
        return f"<{symbol.text}>"
    if re.fullmatch(r"[\w.,+-]*[A-Za-z0-9]", symbol.text):
        return symbol.text
    opening, closing = next(
        pair for pair in ('""', "''", "\u201c\u201d", "\u2018\u2019") if pair[1] not in symbol.text
    )
    return f"{opening}{symbol.text}{closing}"
