"""Says what a shell command will change, and whether that needs a question. Runs nothing."""

from grammar.errors import RingfenceError
from guard.policy import Policy
from guard.report import Effect, Finding, Outward, Report

__all__ = [
    "Effect",
    "Finding",
    "Outward",
    "Policy",
    "Report",
    "RingfenceError",
    "check",
    "check_tool",
    "check_write",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.checking import check, check_tool, check_write
else:
    # Most hook events use a small module of ours and check nothing, so the analysis loads on first use.
    def __getattr__(name: str) -> object:
        """Returns one of the check functions, which are imported on first use."""
        if name not in __all__:
            raise AttributeError(f"module 'guard' has no attribute {name!r}")
        from guard import checking

        globals()[name] = getattr(checking, name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
