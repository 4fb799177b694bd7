import pytest

from tracker.git import index


class Listed:
    """A git folder whose `ls-files` prints the given listing."""

    def __init__(self, listing):
        self.listing = listing

    def run(self, *arguments):
        return self.listing.encode()


def entry(name):
    return (
        f"100644 {'a' * 40} 0\t{name}\0  ctime: 1:2\n  mtime: 3:4\n  dev: 5\tino: 6\n"
        "  uid: 7\tgid: 8\n  size: 9\tflags: 0\n"
    )


def test_a_listing_is_read_whatever_the_names_hold():
    name = "new\nline\tand tab"
    assert index.staged_in(Listed("")) == {}
    assert index.staged_in(Listed(entry("a") + entry(name))).keys() == {"a", name}
    assert index.stamped_blobs(Listed(entry("a"))) == {"a": ("a" * 40, (9, 3_000_000_004, 1_000_000_002, 6))}


@pytest.mark.parametrize("read", [index.staged_in, index.stamped_blobs])
@pytest.mark.parametrize(
    "listing",
    [
        entry("a").replace("flags", "bits"),
        entry("a").replace("1:2", "1.2"),
        entry("a").replace("\0", "\n"),
        entry("a").replace("  size", "  new: 1\n  size"),
        entry("a") + entry("b").replace("flags: 0", "flags: none") + entry("c"),
    ],
    ids=["renamed field", "other time", "no NUL", "new line", "one entry of three"],
)
def test_another_format_is_an_error(read, listing):
    with pytest.raises(index.UnknownListing):
        read(Listed(listing))
