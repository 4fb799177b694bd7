"""Lists what changes no file and runs nothing else. Code that keeps to these lists can be `read_only`."""

from __future__ import annotations

import sys


def _dotted(**members: str) -> set[str]:
    """Returns `module.name` for each of the names that are listed under each module."""
    return {f"{module}.{name}" for module, names in members.items() for name in names.split()}


# All that is in these is harmless.
_WHOLE_MODULES = frozenset(
    """__future__ ast base64 binascii bisect calendar cmath collections colorsys copy csv datetime decimal
    difflib email errno fnmatch fractions functools getpass hashlib heapq hmac html ipaddress itertools json
    keyword math numbers pprint random re secrets shlex stat statistics string struct textwrap time tomllib
    traceback unicodedata uuid zlib zoneinfo""".split()
)
# These can be imported, and each name in them is judged by itself.
_MIXED_MODULES = frozenset(
    """builtins bz2 codecs contextlib fileinput glob gzip io lzma operator os pathlib platform posixpath
    shutil subprocess sys tarfile tempfile typing urllib warnings xml zipfile""".split()
)
_BUILT_INS = frozenset(
    """abs all any ascii bin bool bytearray bytes callable chr complex dict dir divmod enumerate exit filter
    float format frozenset hasattr hash hex id input int isinstance issubclass iter len list map max min next
    object oct ord pow print quit range repr reversed round set slice sorted str sum tuple type zip
    BaseException Exception KeyboardInterrupt StopIteration SystemExit""".split()
)
_NAMES = (
    _WHOLE_MODULES
    | _BUILT_INS
    | _dotted(
        codecs="decode encode getreader getwriter BOM_UTF8",
        contextlib="closing nullcontext redirect_stderr redirect_stdout suppress",
        glob="escape",
        gzip="compress decompress",
        io="BytesIO StringIO TextIOWrapper",
        operator="add itemgetter mul",
        os="""access cpu_count environ fspath getcwd getenv geteuid getgid getlogin getpid getuid isatty
            linesep lstat name path pathsep readlink stat strerror uname urandom F_OK R_OK W_OK X_OK""",
        pathlib="PurePath PurePosixPath PureWindowsPath",
        platform="machine node platform python_implementation python_version release system version",
        shutil="disk_usage get_terminal_size which",
        subprocess="CalledProcessError DEVNULL PIPE STDOUT TimeoutExpired",
        sys="""argv base_prefix byteorder exc_info exit float_info getdefaultencoding getfilesystemencoding
            getsizeof implementation maxsize platform prefix setrecursionlimit stderr stdin stdout version
            version_info""",
        typing="Any Callable Dict Iterable List Optional Set Tuple Union",
        urllib="parse",
        warnings="filterwarnings simplefilter warn",
    )
    | {f"xml.etree.ElementTree.{name}" for name in ("fromstring", "tostring", "ParseError")}
)
# These run a module as a program.
_COMMAND_LINES = ("main", "tool", "test")
# These have the name of a module, and are no way to reach one.
_NO_MODULES = frozenset(
    "abc bisect copy datetime fnmatch getpass html parser pprint random stat time".split()
)

# These are the attributes of texts, numbers, containers, open files, and of what the modules above return.
# Writing to an open file is among them, since opening it was the change. No method of Path that changes a
# file has one of these names.
ATTRIBUTES = frozenset(
    """absolute add anchor append appendleft args as_posix as_uri astimezone attrib bit_length buffer
    capitalize casefold center clear close count date day days decode difference digest discard drive elements
    encode end endswith errno exists expandtabs expanduser extend fieldnames file_size filename fileno find
    findall findtext finditer flush format format_map fragment fromkeys fullmatch get getmembers getnames
    getroot getvalue group groupdict groups hex hexdigest hostname hour index infolist insert intersection
    is_absolute is_dir is_file is_integer is_relative_to is_symlink isalnum isalpha isascii isatty isdecimal
    isdigit isdisjoint isidentifier islower isnumeric isoformat isprintable isspace issubset issuperset
    istitle isupper items iter itertext join joinpath keys lineno ljust lower lstat lstrip major match micro
    minor minute month most_common msg name namelist netloc parent parents partition parts path pattern pop
    popitem popleft port query ratio read readline readlines reconfigure relative_to remove removeprefix
    removesuffix resolve returncode reverse rfind rindex rjust rpartition rsplit rstrip samefile scheme search
    second seconds seek setdefault size sort span split splitlines st_atime st_ctime st_mode st_mtime st_size
    start startswith stat stderr stdout stem strftime strip sub subn suffix suffixes swapcase
    symmetric_difference tag tell text timestamp title total total_seconds translate union update upper values
    weekday with_name with_stem with_suffix write writeheader writelines writerow writerows year zfill
    __class__ __name__""".split()
)


def is_harmless_import(module: str) -> bool:
    """Tells whether importing a module is known to change nothing."""
    top = module.partition(".")[0]
    return (top in _WHOLE_MODULES or top in _MIXED_MODULES) and "__main__" not in module


def is_harmless(name: str) -> bool:
    """Tells whether a dotted name is safe to call, or to pass on to where it cannot be followed."""
    if name in _NAMES or ("." not in name and name.endswith(("Error", "Warning"))):
        return True
    owner, _, last = name.rpartition(".")
    # A module's own imports are among its attributes, as in `random._os`.
    may_be_module = last.startswith("_") or (last in sys.stdlib_module_names and last not in _NO_MODULES)
    return bool(owner) and last not in _COMMAND_LINES and not may_be_module and is_harmless(owner)


def is_harmless_call(method: str, count: int) -> bool:
    """Tells whether a method of this name changes no file, whatever object it is called on.

    `count` is the number of arguments, which tells `replace` and `copy` from the methods of Path.
    """
    return method in ATTRIBUTES or (method == "replace" and count > 1) or (method == "copy" and not count)
