"""From rules to expressions, by syntax alone.

An alternative that starts with a terminal makes a node, whose children the other symbols derive.
A child is named after the rule that its parent wrote, and children are ordered by name.
"""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

from pipeemb.errors import PipeembError
from pipeemb.space import grammar
from pipeemb.space.domains import ranks
from pipeemb.space.expressions import MAX_NODES, NOTHING, Chain, Choice, Expression, Make, TooLargeError
from pipeemb.space.grammar import Alternative, Rules, Symbol

MAX_NESTING = 80
MAX_RECURSION = 24
_RECURSIVE_NODES = 400

E = TypeVar("E", bound=Expression)


def compile_rules(rules: Rules, source: str, recursion: int | None) -> tuple[Expression | None, int]:
    """The start rule's expression, and how deep it follows recursive rules.

    Unless given, that is as deep as keeps every pipeline within a few hundred nodes.
    """
    compiler = _Compiler(rules, source)
    try:
        if recursion is not None or not compiler.recursive:
            return compiler.start(recursion or 0), recursion or 0
        root, depth = None, 0
        while depth < MAX_RECURSION:
            deeper = compiler.start(depth + 1)
            if root and deeper and deeper.most_nodes > _RECURSIVE_NODES:
                break
            root, depth = deeper, depth + 1
        return root, depth
    except TooLargeError:
        raise PipeembError(f"{source}: a pipeline may have {MAX_NODES:,} nodes. Use fewer steps.") from None


class _Compiler:
    def __init__(self, rules: Rules, source: str) -> None:
        self.rules, self.source = rules, source
        self.recursive = grammar.recursive(rules)
        self._compiled: dict[tuple[str, str | None, int], tuple[Expression | None, int]] = {}
        self._shared: dict[Hashable, Expression] = {}
        self._heights = [0]

    def start(self, budget: int) -> Expression | None:
        return self._rule(next(iter(self.rules)), None, budget)

    def _rule(self, rule: str, name: str | None, budget: int) -> Expression | None:
        """`name` is that of the nodes made; None at the start, whose symbols name the steps."""
        if rule in self.recursive and (budget := budget - 1) < 0:
            return None
        key = rule, name, budget
        if key not in self._compiled and len(self._heights) <= MAX_NESTING:
            self._heights.append(0)
            options = [self._alternative(written, rule, name, budget) for written in self.rules[rule]]
            self._compiled[key] = self._choice(list(filter(None, options))), self._heights.pop() + 1
        expression, height = self._compiled.get(key, (None, MAX_NESTING + 1))
        if height > MAX_NESTING:
            raise PipeembError(
                f"{self.source}: rules nest over {MAX_NESTING} deep at <{rule}>. Flatten them."
            )
        self._heights[-1] = max(self._heights[-1], height)
        return expression

    def _alternative(
        self, written: Alternative, rule: str, name: str | None, budget: int
    ) -> Expression | None:
        if not grammar.makes_node(written):
            return self._symbols(written, name, budget)
        body = self._symbols(tuple(sorted(written[1:], key=_name_of)), None, budget)
        return body and self._make(grammar.child_name(rule) if name is None else name, written, body)

    def _symbols(self, symbols: Alternative, name: str | None, budget: int) -> Expression | None:
        parts = []
        for symbol in symbols:
            own = _name_of(symbol) if name is None else name
            part = (
                self._rule(symbol.text, own, budget)
                if symbol.is_rule
                else self._make(own, (symbol,), NOTHING)
            )
            if part is None:
                return None
            parts.append(part)
        return self._chain(parts)

    def _share(self, key: Hashable, create: Callable[[], E]) -> E:
        """Equal expressions are one object, so that an option written twice is counted once."""
        if key not in self._shared:
            self._shared[key] = create()
        return cast(E, self._shared[key])

    def _make(self, name: str, written: Alternative, body: Expression, position: float | None = None) -> Make:
        value = grammar.read_range(written[0].text) or written[0].text
        return self._share((name, value, body, position), lambda: Make(name, value, body, written, position))

    def _chain(self, parts: list[Expression]) -> Expression:
        flat = tuple(inner for part in parts for inner in _links(part))
        if len(flat) < 2:
            return flat[0] if flat else NOTHING
        return self._share(("chain", flat), lambda: Chain(flat))

    def _choice(self, options: list[Expression]) -> Expression | None:
        options = list(dict.fromkeys(options))
        if not options or (len(options) == 1 and not isinstance(options[0], Make)):
            return options[0] if options else None
        return self._factored(options) or self._flat_choice(options)

    def _factored(self, options: list[Expression]) -> Expression | None:
        """`A B | B` as `(A | nothing) B`, so that an optimiser sees one B, not two."""
        links = [list(_links(option)) for option in options]
        head: list[Expression] = []
        tail: list[Expression] = []
        for end, common in ((-1, tail), (0, head)):
            while len(links) > 1 and all(links) and len({parts[end] for parts in links}) == 1:
                common.append([parts.pop(end) for parts in links].pop())
        if not head and not tail:
            return None
        return self._chain([*head, self._flat_choice([self._chain(parts) for parts in links]), *tail[::-1]])

    def _flat_choice(self, options: list[Expression]) -> Expression:
        flat = [
            inner
            for option in options
            for inner in (option.parts if isinstance(option, Choice) else [option])
        ]
        values = {o: o for o in flat if isinstance(o, Make) and not o.nested and not o.range}
        positions = ranks([maker.node.value for maker in values])
        for maker in values:
            values[maker] = self._make(maker.name, maker.written, NOTHING, positions.get(maker.node.value))
        unique = tuple(dict.fromkeys(values.get(o, o) if isinstance(o, Make) else o for o in flat))
        return self._share(("choice", unique), lambda: Choice(unique))


def _name_of(symbol: Symbol) -> str:
    return grammar.child_name(symbol.text) if symbol.is_rule else ""


def _links(expression: Expression) -> tuple[Expression, ...]:
    return expression.parts if isinstance(expression, Chain) else (expression,)
