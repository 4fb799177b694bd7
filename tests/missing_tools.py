import os

import pytest


def missing(reason):
    """Skips the test, but fails it in CI, which installs every tool."""
    (pytest.fail if os.environ.get("RINGFENCE_REQUIRE_TOOLS") else pytest.skip)(reason)
