"""Defines what every node of a syntax tree has in common."""

from __future__ import annotations

from grammar.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

Span = tuple[Source, int, int]


class Node:
    """A node is a piece of syntax, whose fields are its `__slots__`.

    Two nodes are equal if their fields and positions are.
    """

    __slots__: tuple[str, ...] = ("span",)
    span: Span

    @property
    def start(self) -> int:
        """Returns the offset of the node's first character in the whole parsed text."""
        return self.span[0].absolute(self.span[1])

    @property
    def end(self) -> int:
        """Returns the offset just past the node's last character in the whole parsed text."""
        return self.span[0].absolute(self.span[2])

    @property
    def line(self) -> int:
        return self.span[0].locate(self.span[1])[0]

    @property
    def column(self) -> int:
        return self.span[0].locate(self.span[1])[1]

    @property
    def spelling(self) -> str:
        """Returns the node's text as it was written."""
        source, start, end = self.span
        return source.text[start:end]

    def children(self) -> Iterator[Node]:
        for name in self.__slots__:
            field = getattr(self, name)
            for item in field if isinstance(field, list) else (field,):
                if isinstance(item, Node):
                    yield item

    def walk(self) -> Iterator[Node]:
        """Yields this node and all below it, parents first."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(list(node.children())))

    def __eq__(self, other: object) -> bool:
        # This is a loop, since a tree at the limit of nesting is deeper than Python lets comparisons recurse.
        pending: list[tuple[object, object]] = [(self, other)]
        while pending:
            left, right = pending.pop()
            if type(left) is not type(right):
                return False
            if isinstance(left, Node) and isinstance(right, Node):
                if (left.start, left.end) != (right.start, right.end):
                    return False
                pending += [(getattr(left, name), getattr(right, name)) for name in left.__slots__]
            elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
                pending += zip(left, right, strict=True)
            elif left != right:
                return False
        return True

    def __hash__(self) -> int:
        return hash((self.start, self.end))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.__slots__)
        return f"{type(self).__name__}({fields})"


class Token(Node):
    """A token is an operator, a keyword or a comment."""

    __slots__ = ("text",)

    def __init__(self, span: Span, text: str) -> None:
        self.span = span
        self.text = text


def between(first: Node, last: Node) -> Span:
    """Returns the span from the start of one node to the end of another in the same source."""
    return first.span[0], first.span[1], last.span[2]
