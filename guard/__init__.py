"""Says what a shell command will change, and whether that needs a question. Runs nothing."""

from grammar.errors import RingfenceError
from guard.checking import check, check_write
from guard.policy import Policy
from guard.report import Effect, Finding, Report

__all__ = ["Effect", "Finding", "Policy", "Report", "RingfenceError", "check", "check_write"]
