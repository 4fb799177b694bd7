"""This package is an abstract interpreter for Python: it works out what code may do, and never runs it.

It takes both sides of every test, goes over known lists item by item, and follows calls of the code's own
functions. What the libraries do is in `library`. The run stays `read_only` only while all that it meets is in
`harmless`, and anything else makes it opaque.
"""

from guard.inline.python.interpreter import run

__all__ = ["run"]
