"""Lists PowerShell's operators, and the token that each is to the grammar."""

_WITH_CASE = """
    eq ne ge gt le lt like notlike match notmatch replace contains notcontains in notin split
""".split()

BINARY = {
    **dict.fromkeys(("-and", "-or", "-xor"), "LOGICAL"),
    **dict.fromkeys(("-band", "-bor", "-bxor"), "BITWISE"),
    **{f"-{case}{name}": "COMPARISON" for name in _WITH_CASE for case in ("", "i", "c")},
    **dict.fromkeys(("-is", "-isnot", "-as", "-join", "-shl", "-shr"), "COMPARISON"),
    "??": "COALESCE",
    **dict.fromkeys("+-", "ADDITIVE"),
    **dict.fromkeys("*/%", "MULTIPLICATIVE"),
    "-f": "FORMAT",
    "..": "RANGE",
}
PREFIX = frozenset("! + - ++ -- , -not -bnot -join -split -isplit -csplit".split())
ASSIGNMENT = frozenset("= += -= *= /= %= ??=".split())
