"""Tells what an ORM's calls destroy, in inline code and in a framework's console.

Types are not followed, so a call counts only if its chain has the shape that an ORM of that language gives
it. `chains` finds the calls, `shapes` knows each language's ORMs, and `losses` says what is lost.
"""

from guard.stores.orm.losses import find_losses

__all__ = ["find_losses"]
