"""Turns shell text into syntax trees. It knows nothing of paths, programs or policy."""

from grammar.errors import LimitError, ParseError, RingfenceError
from grammar.node import Node
from grammar.parsing import parse

__all__ = ["LimitError", "Node", "ParseError", "RingfenceError", "parse"]
