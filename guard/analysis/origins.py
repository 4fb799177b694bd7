"""Traces a value, or nested code, back to its place in the command."""

from __future__ import annotations

from grammar.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from grammar.node import Node, Span

_MAX_SEARCHED_ARGUMENTS = 100


class Origin:
    """An origin ties a call to its text: the command's node, its expanded arguments, and the node of each."""

    __slots__ = ("command", "texts", "nodes", "_nodes_by_text")

    def __init__(self, command: Node, texts: Sequence[str] = (), nodes: Sequence[Node] = ()) -> None:
        self.command = command
        self.texts = texts
        self.nodes = nodes
        self._nodes_by_text: dict[str, Node] | None = None

    def span_of(self, text: str) -> Span:
        """Returns the part of the command to point at in a message about `text`.

        That is the argument that equals it, or else the last one that contains it or is a folder above it, or
        else the whole command.
        """
        if self._nodes_by_text is None:
            self._nodes_by_text = dict(zip(self.texts, self.nodes, strict=False))
        node = self._nodes_by_text.get(text)
        if node is None and len(text) > 1 and len(self._nodes_by_text) < _MAX_SEARCHED_ARGUMENTS:
            # The last comes first, and the program's name is left out.
            arguments = list(self._nodes_by_text.items())[:0:-1]
            node = next((node for argument, node in arguments if text in argument), None)
            if node is None:
                above = (
                    node for folder, node in arguments if folder and text.startswith(folder.rstrip("/") + "/")
                )
                node = next(above, None)
        return (node or self.command).span


class _Generated(Source):
    """This is the source of code that is nowhere in the command letter for letter.

    Messages about any of it point at the span `blame`.
    """

    __slots__ = ("blame",)

    def __init__(self, text: str, blame: Span) -> None:
        super().__init__(text, blame[0], blame[1])
        self.blame = blame


class FileSource(Source):
    """This is the source for one run of a file on the disk, which the code at `caller` starts.

    `job` is what the file was asked to do, such as its arguments.
    """

    __slots__ = ("path", "caller", "job")

    def __init__(self, text: str, path: str, caller: Span, job: tuple[str, ...]) -> None:
        super().__init__(text)
        self.path = path
        self.caller = caller
        self.job = job


class FileText(str):
    """A FileText is the text of a file on the disk.

    It goes wherever code goes, and takes its `source` along.
    """

    source: FileSource


def nested_source(code: str, span: Span) -> Source:
    """Returns a source for code that the text at `span` runs, such as the argument of `sh -c`.

    It has true positions if the code is written out nearby. Otherwise all of it points at `span`.
    """
    if isinstance(code, FileText):
        return code.source
    source, start, end = span
    reach = 2 * len(code) + 1000
    offset = source.text.find(code, start, end + reach)
    if offset < 0 and "\n" in code:
        offset = source.text.rfind(code, max(start - 20 * reach, 0), start)
    return _Generated(code, span) if offset < 0 else Source(code, source, offset)


def true_span(span: Span) -> Span:
    """Returns the span itself or, if it is in generated code, the written text that gave rise to
    that code.
    """
    source: Source | None = span[0]
    while source is not None:
        if isinstance(source, _Generated):
            return true_span(source.blame)
        source = source.parent
    return span


def file_of(span: Span) -> FileSource | None:
    """Returns the script file that a span is in, or None if it is in the command itself."""
    source = true_span(span)[0]
    while source.parent is not None:
        source = source.parent
    return source if isinstance(source, FileSource) else None


def way_to(span: Span) -> list[Span]:
    """Returns the chain from the command itself to `span`: each call of a script file, and last the span."""
    way = [true_span(span)]
    while file := file_of(way[0]):
        way.insert(0, true_span(file.caller))
    return way
