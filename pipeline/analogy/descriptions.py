"""Reading a description: statements about entities, in the format of docs/analogy.md."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NoReturn

from narrows.errors import InputError

MAX_CHARACTERS = 100_000
MAX_DEPTH = 50
MAX_EXPRESSIONS = 300  # distinct ones, entities included

_KINDS = {"functions": "function", "attributes": "attribute", "relations": "relation"}
_DECLARATION = re.compile(r"\s*(\w+)\s*:(.*)")
_NAME = re.compile(r"\w[\w-]*")
_TOKEN = re.compile(rf"{_NAME.pattern}|\S")


@dataclass(frozen=True)
class Expression:
    """A predicate with its arguments, or an entity, which has none. Equal texts are one."""

    text: str
    name: str = field(compare=False)
    arguments: tuple["Expression", ...] = field(compare=False)

    @classmethod
    def of(cls, name: str, *arguments: "Expression") -> "Expression":
        inner = ", ".join(argument.text for argument in arguments)
        return cls(f"{name}({inner})" if arguments else name, name, arguments)


class Description(NamedTuple):
    statements: list[Expression]
    expressions: list[Expression]  # every distinct one, each after its arguments
    kinds: dict[str, str]  # of each predicate that is used


class _Parser:
    def __init__(self, text: str, source: str) -> None:
        self._source, self._line = source, 1
        self._declared: dict[str, str] = {}
        self._seen: dict[Expression, None] = {}
        self._tokens: list[tuple[str, int]] = []
        for self._line, line in enumerate(text.splitlines(), 1):
            content = line.partition("#")[0]
            if declaration := _DECLARATION.fullmatch(content):
                self._declare(*declaration.groups())
            else:
                self._tokens += [(token, self._line) for token in _TOKEN.findall(content)]
        self._tokens.reverse()

    def _fail(self, problem: str) -> NoReturn:
        raise InputError(f"{self._source}, line {self._line}: {problem}")

    def _declare(self, heading: str, names: str) -> None:
        if not (kind := _KINDS.get(heading.lower())):
            self._fail(f"{heading!r} is not one of the headings {', '.join(_KINDS)}.")
        for name in names.replace(",", " ").split():
            if not _NAME.fullmatch(name):
                self._fail(f"{name!r} is not a name.")
            if self._declared.setdefault(name, kind) != kind:
                self._fail(f"{name!r} is already among the {self._declared[name]}s.")

    def _skip(self, token: str) -> bool:
        """Take the next token if it is this one, and return whether it was."""
        if found := bool(self._tokens) and self._tokens[-1][0] == token:
            self._line = self._tokens.pop()[1]
        return found

    def _expression(self, depth: int) -> Expression:
        name, self._line = self._tokens.pop() if self._tokens else ("", self._line)
        if not _NAME.fullmatch(name):
            self._fail(f"a name is missing before {repr(name) if name else 'the end'}.")
        arguments, line = [], self._line
        if self._skip("("):
            if depth > MAX_DEPTH:
                self._fail(f"the nesting is past the limit of {MAX_DEPTH} levels.")
            arguments.append(self._expression(depth + 1))
            while self._skip(","):
                arguments.append(self._expression(depth + 1))
            if not self._skip(")"):
                self._fail(f"a comma is missing, or the ')' that closes {name!r} of line {line}.")
        self._seen[found := Expression.of(name, *arguments)] = None
        if len(self._seen) > MAX_EXPRESSIONS:
            self._fail(f"this is past the limit of {MAX_EXPRESSIONS} expressions and entities.")
        return found

    def description(self) -> Description:
        statements = []
        while self._tokens:
            statements.append(statement := self._expression(1))
            if not statement.arguments:
                self._fail(f"{statement.name!r} states nothing. Write name(argument, ...).")
            self._skip(",")
        if not statements:
            raise InputError(f"{self._source} has no statement, such as attracts(sun, planet).")
        used = (expression.name for expression in self._seen if expression.arguments)
        kinds = {name: self._declared.get(name, "relation") for name in used}
        return Description([*dict.fromkeys(statements)], [*self._seen], kinds)


def read_description(source: str | Path, role: str) -> Description:
    """Parse a string, which messages call by its `role`, or else a file."""
    name = str(source) if isinstance(source, Path) else f"The {role}"
    if isinstance(source, Path):
        try:
            with source.open(encoding="utf-8-sig") as file:
                source = file.read(MAX_CHARACTERS + 1)
        except UnicodeDecodeError:
            raise InputError(f"{name} is not UTF-8. Save it in that encoding.") from None
        except OSError as error:
            raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    if len(source) > MAX_CHARACTERS:
        raise InputError(f"{name} is past the limit of {MAX_CHARACTERS:,} characters.")
    return _Parser(source, name).description()
