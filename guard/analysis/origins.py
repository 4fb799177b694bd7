"""Traces a value, or nested code, back to its place in the command."""

from __future__ import annotations

from grammar.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from grammar.node import Node, Span


class Origin:
    """A command, the texts of its arguments, and the node that each came from."""

    __slots__ = ("command", "texts", "nodes", "_places")

    def __init__(self, command: Node, texts: Sequence[str] = (), nodes: Sequence[Node] = ()) -> None:
        self.command = command
        self.texts = texts
        self.nodes = nodes
        self._places: dict[str, Node] | None = None

    def span_of(self, text: str) -> Span:
        """The argument that is `text`, or else one that has to do with it, or else the whole command."""
        if self._places is None:
            self._places = dict(zip(self.texts, self.nodes, strict=False))
        node = self._places.get(text)
        if node is None and len(text) > 1 and len(self._places) < 100:
            others = list(self._places.items())[:0:-1]
            node = next((node for other, node in others if text in other), None) or next(
                (node for other, node in others if other and text.startswith(other.rstrip("/") + "/")), None
            )
        return (node or self.command).span


class _Generated(Source):
    """Code that is nowhere in the command letter for letter. All of it is blamed on `blame`."""

    __slots__ = ("blame",)

    def __init__(self, text: str, blame: Span) -> None:
        super().__init__(text, blame[0], blame[1])
        self.blame = blame


class FileSource(Source):
    """One run of a file on the disk, which the code at `caller` starts. `job` is what it was asked to do."""

    __slots__ = ("path", "caller", "job")

    def __init__(self, text: str, path: str, caller: Span, job: tuple[str, ...]) -> None:
        super().__init__(text)
        self.path = path
        self.caller = caller
        self.job = job


class FileText(str):
    """The text of a file on the disk. It goes wherever code goes, and takes its place in the file along."""

    source: FileSource


def nested_source(code: str, span: Span) -> Source:
    """A source for code that the text at `span` runs, with true positions if it is written out nearby."""
    if isinstance(code, FileText):
        return code.source
    source, start, end = span
    reach = 2 * len(code) + 1000
    offset = source.text.find(code, start, end + reach)
    if offset < 0 and "\n" in code:
        offset = source.text.rfind(code, max(start - 20 * reach, 0), start)
    return _Generated(code, span) if offset < 0 else Source(code, source, offset)


def true_span(span: Span) -> Span:
    source: Source | None = span[0]
    while source is not None:
        if isinstance(source, _Generated):
            return true_span(source.blame)
        source = source.parent
    return span


def file_of(span: Span) -> FileSource | None:
    """None for what is in the command itself."""
    source = true_span(span)[0]
    while source.parent is not None:
        source = source.parent
    return source if isinstance(source, FileSource) else None


def way_to(span: Span) -> list[Span]:
    """From the command itself to `span`: each call of a file, and last the span."""
    way = [true_span(span)]
    while file := file_of(way[0]):
        way.insert(0, true_span(file.caller))
    return way
