"""Finds the SQL that other SQL runs: in strings, variables that hold them, prepared statements and
procedures.
"""

from __future__ import annotations

from guard.analysis.values import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.sql_words import SqlWord

_RUNNING_TEXT = frozenset("DO EXECUTE EXEC IMMEDIATE FORMAT PLPGSQL".split())
_RUNNING_PROCEDURES = frozenset("SP_EXECUTESQL SP_MSFOREACHTABLE SP_MSFOREACHDB".split())
_JOINING = frozenset(("+", "||"))
_PUNCTUATION = frozenset(("(", ")", ",", "N", *_JOINING))
_LOSING = ("DROP ", "DELETE ", "TRUNCATE ")
_MAX_TEXT = 20_000


class Definitions:
    """This remembers the SQL text that the statements so far have put in variables, prepared, or made a
    procedure of.
    """

    __slots__ = ("_texts", "_dialect")

    def __init__(self, dialect: str) -> None:
        self._texts: dict[str, str] = {}
        self._dialect = dialect

    def code_run_by(self, words: list[SqlWord]) -> list[str]:
        """Takes in the next statement, and returns the texts that the server runs for it."""
        first = words[0]
        if first == "CREATE":
            self._define_procedure(words)
        elif first == "PREPARE" and len(words) > 3:
            is_text = words[2] == "FROM"
            self._texts[words[1]] = self._value_of(words[3:]) if is_text else _spelled(_after(words, "AS"))
        elif first in ("SET", "DECLARE", "SELECT") and any(word.startswith("@") for word in words):
            self._assign(words)
        elif first in ("EXEC", "EXECUTE", "CALL") or first in _RUNNING_PROCEDURES:
            return [self._executed(words)]
        else:
            return _strings_run_by(words)
        return []

    def _define_procedure(self, words: list[SqlWord]) -> None:
        """Remembers the body of a CREATE PROCEDURE under the procedure's name.

        Any other CREATE is ignored.
        """
        kinds = [index for index, word in enumerate(words[:4]) if word in ("PROC", "PROCEDURE")]
        if not kinds:
            return
        rest = words[kinds[0] + 1 :]
        if self._dialect == "sql":
            body = "\n".join(word.text for word in _after(rest, "AS")[:1] if word == "'")
        else:
            body = _spelled(_after(rest, "AS" if self._dialect == "tsql" else ")"))
        self._texts[_last_name(rest)] = body

    def _assign(self, words: list[SqlWord]) -> None:
        """Remembers the text that a SET, a DECLARE or a SELECT puts in each of its `@` variables."""
        for variable in _after(words, "INTO")[:1]:
            self._texts[variable] = self._value_of(words[1 : words.index(variable) - 1])
        starts = [
            index
            for index, word in enumerate(words)
            if word.startswith("@") and index and words[index - 1] in ("SET", "DECLARE", "SELECT", ",")
            if any(
                each.endswith("=") for each in words[index + 1 : index + (6 if words[0] == "DECLARE" else 3)]
            )
        ]
        for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
            variable, *rest = words[start:end]
            equals = next((index for index, word in enumerate(rest) if word.endswith("=")), len(rest))
            is_appended = rest[:1] in (["+"], ["+="])
            earlier = self._texts.get(variable, "") if is_appended else ""
            self._texts[variable] = (earlier + self._value_of(rest[equals + 1 :]))[:_MAX_TEXT]

    def _executed(self, words: list[SqlWord]) -> str:
        """Returns the SQL text that an EXEC, an EXECUTE or a CALL runs, or empty text if that is
        not known.
        """
        runners = [index for index, word in enumerate(words[:8]) if word in _RUNNING_PROCEDURES]
        if runners:
            rest = words[runners[0] + 1 :]
            if words[runners[0]] != "SP_EXECUTESQL":
                # These take several commands.
                return self._value_of(rest)
            if rest[1:2] == ["="]:
                rest = rest[2:]
            # The other arguments declare the parameters, and give their values.
            return self._value_of(_before(rest, ","))
        rest = _before(words[2:] if words[1:2] == ["IMMEDIATE"] else words[1:], "USING")
        if rest[:1] in (["("], ["'"], ["N"], ["CONCAT"], ["FORMAT"]) or words[1:2] == ["IMMEDIATE"]:
            return self._value_of(rest)
        return self._texts.get(_last_name(rest), "")

    def _value_of(self, words: list[SqlWord]) -> str:
        """Returns an expression's text. Strings that are not joined, as the branches of IF, each count."""
        is_joined = "CONCAT" in words or "CONCAT_WS" in words or not _JOINING.isdisjoint(words)
        pieces: list[str] = []
        for word in words:
            if word == "'" or (word.startswith('"') and self._dialect in ("mysql", "tsql")):
                piece = word.text
            elif word.startswith("@") and self._texts.get(word):
                piece = self._texts[word]
            else:
                if word not in _PUNCTUATION and is_joined and pieces and pieces[-1] != UNKNOWN:
                    pieces.append(UNKNOWN)
                continue
            starts_anew = pieces[-1:] == [UNKNOWN] and piece.lstrip().upper().startswith(_LOSING)
            pieces.append(piece if is_joined and not starts_anew else f";{piece}")
        return "".join(pieces)[:_MAX_TEXT]


def _strings_run_by(words: list[SqlWord]) -> list[str]:
    """Returns the body of a DO, and what goes to psql's `\\gexec` or to an EXECUTE inside a block."""
    runs_all = words[-1].endswith("GEXEC")
    found = []
    for index, word in enumerate(words):
        if word != "'":
            continue
        before = [each for each in words[max(index - 3, 0) : index] if each not in ("(", "N")]
        is_run = before[-1:] != ["FORMAT"] or before[-2:-1] == ["EXECUTE"]
        if runs_all or (before and before[-1] in _RUNNING_TEXT and is_run):
            found.append(word.text)
    return found


def _after(words: list[SqlWord], keyword: str) -> list[SqlWord]:
    """Returns the words after the first `keyword`, or none if it is not there."""
    return next((words[index + 1 :] for index, word in enumerate(words) if word == keyword), [])


def _before(words: list[SqlWord], keyword: str) -> list[SqlWord]:
    """Returns the words before the first `keyword`, or all of them if it is not there."""
    return next((words[:index] for index, word in enumerate(words) if word == keyword), words)


def _last_name(words: list[SqlWord]) -> str:
    """Returns the name that the words start with, without its schema or its quotes."""
    while words[1:2] == ["."]:
        words = words[2:]
    return words[0].removeprefix('"') if words else ""


def _spelled(words: list[SqlWord]) -> str:
    """Returns text that splits into the same words again."""
    spellings = []
    for word in words:
        if word == "'":
            spellings.append("'" + word.text.replace("'", "''") + "'")
        else:
            spellings.append(f'"{word.text}"' if word.startswith('"') else word.text)
    return " ".join(spellings)
