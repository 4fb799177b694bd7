"""Describes one call in a chain, with what all ORMs have in common."""

from __future__ import annotations

import re

from guard.stores.orm.filters import argument, picks_all, setting, spelled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.orm.chains import CallChain, Link

# Names in this package are those of `Link.plain`.
# A query starts at one of these, or at a model.
_SOURCES = frozenset(
    """objects allobjects defaultmanager basemanager query table from knex db trx getrepository
    createquerybuilder collection""".split()
)
# These leave a query with all its rows.
_KEEPING = frozenset(
    """all using orderby order selectrelated prefetchrelated includes with only defer distinct annotate
    iterator selectforupdate unscoped withtrashed withdeleted withoutglobalscopes findeach inbatches each
    eachwithindex foreach map toa descendants cursor lazy select set values returning execute exec run then
    catch finally executetakefirst executionoptions transacting on connection reorder preload eagerload
    unscope""".split()
)
# These keep all rows unless their arguments pick some.
_FILTERING = frozenset("filter filterby where whereraw exclude find get objects".split())
_NO_MODELS = frozenset(
    "File Dir ENV FileUtils Storage Cache Redis Str Arr Http Repo Settings Config Rails".split()
)
# These do to the rows what the other verb does.
_SYNONYMS = {
    "updatemanyandreturn": "updatemany",
    "findoneanddelete": "deleteone",
    "findbyidanddelete": "deleteone",
    "deleteorfail": "delete",
}
# A query that ends in one of these is shown, and is not sent.
_SHOWING = frozenset("tosql toquery getsql getquery".split())


class OrmCall:
    """This is the call at `place` in a chain, such as `delete` in `Order.objects.all().delete()`.

    `verb` is its name, `before` and `after` are the links around it, and `owner` names the link just before.
    A language's subclass says which calls are on rows, and whether their arguments pick some.
    """

    def __init__(self, chain: CallChain, place: int) -> None:
        self.chain = chain
        self.verb = _SYNONYMS.get(chain.links[place].plain, chain.links[place].plain)
        self.arguments = chain.links[place].arguments or []
        self.before = chain.links[:place]
        self.after = chain.links[place + 1 :]
        self.owner = self.before[-1].plain if self.before else ""

    def is_on_rows(self) -> bool:
        """Tells whether this delete or update is an ORM's, and so acts on rows."""
        raise NotImplementedError

    def is_on_table(self) -> bool:
        """Tells whether this `drop` or `truncate` is an ORM's. Strings, lists and files have those too."""
        raise NotImplementedError

    def arguments_pick(self) -> bool:
        """Tells whether the call's own arguments limit it to some rows."""
        raise NotImplementedError

    def names_its_table(self) -> bool:
        """Tells whether the table is the call's first argument, so that what comes before it is no query."""
        return False

    def may_precede_filters(self) -> bool:
        """Tells whether a filter may follow the verb, as in `delete(users).where(...)`."""
        return False

    def is_only_shown(self) -> bool:
        """Tells whether the query is only turned into text, as by `toSQL()`, and is not sent."""
        return any(link.plain in _SHOWING for link in self.after)

    def is_bounded(self) -> bool:
        """Tells whether the call's arguments, or a filter in its chain, limit it to some rows."""
        links = [] if self.names_its_table() else self._query()
        if self.may_precede_filters():
            links += self.after
        return self.arguments_pick() or any(map(_picks, links))

    def subject(self) -> str:
        """Returns the name of the model or the table that the call acts on, or "a table" if the code does not
        have it.
        """
        names = [spelled(argument(self.arguments, 0))] if self.names_its_table() else []
        for link in reversed(self.before):
            if link.plain in _SOURCES:
                names.append(spelled(link.arguments or []))
            elif is_model(link) or self.verb.endswith("many"):
                names.append(link.name)
        return next((name.strip("'") for name in names if re.fullmatch(r"'?[\w.]+'?", name)), "a table")

    def follows(self, names: frozenset[str] | tuple[str, ...]) -> bool:
        """Tells whether a link with one of those names comes before the call in its chain."""
        return any(link.plain in names for link in self.before)

    def is_on_model(self) -> bool:
        """Tells whether the call is made directly on a model, as in `User.delete_all`."""
        return bool(self.before) and is_model(self.before[-1])

    def has_model(self) -> bool:
        """Tells whether a model comes anywhere before the call in its chain."""
        return any(map(is_model, self.before))

    def _query(self) -> list[Link]:
        """Returns the links between the model or the table and the call, which may filter its rows.

        What comes before them only leads there.
        """
        if self.verb.endswith("many"):
            return []
        for place, link in reversed(list(enumerate(self.before))):
            if link.plain in _SOURCES or is_model(link) or link.plain.endswith(("repo", "repository")):
                return self.before[place:] if link.plain == "objects" else self.before[place + 1 :]
        return self.before[1:]


def is_model(link: Link) -> bool:
    """Tells whether a link looks like a model: it starts with a capital, and is no well-known other class."""
    return link.name[:1].isupper() and link.name not in _NO_MODELS


def _picks(link: Link) -> bool:
    """Tells whether a link of a query narrows it to some rows. One that is not known is taken to."""
    arguments = link.arguments or []
    if link.plain in _FILTERING:
        return not picks_all(arguments)
    if link.plain in ("findall", "findmany"):
        return not all(picks_all(setting(arguments, key) or []) for key in ("where", "limit", "take"))
    if link.plain == "wherenotnull":
        return spelled(arguments) != "'id'"
    if link.plain in ("neq", "gt", "gte"):
        # Supabase refuses a delete with no filter, and this is how people get round that.
        return not re.fullmatch(r"'id',(?:0|-1|''|'[0-]+')", spelled(arguments))
    return link.plain not in _KEEPING and link.plain not in _SOURCES
