"""Knows the shapes of the ORMs' calls, for each language."""

from __future__ import annotations

from guard.inline.scanner import WORD, CodeToken
from guard.stores.orm.calls import OrmCall, is_model
from guard.stores.orm.chains import CONDITION, Link
from guard.stores.orm.filters import argument, is_on, picks_all, setting, spelled, text_of

_OF_MONGO = ("deletemany", "updatemany", "deleteone", "updateone")
# After one of these on a model, there is a record or a query.
_FINDERS = frozenset(
    """all where not find findby findorfail findone findall findbypk findbyid findeach inbatches first last
    take firstorfail firstwhere wherein wherenull wherenotnull unscoped withtrashed onlytrashed cursor lazy
    each filter query table""".split()
)


class _PythonCall(OrmCall):
    """This knows the calls of Django, SQLAlchemy, Peewee, Tortoise, MongoEngine and PyMongo."""

    def is_on_rows(self) -> bool:
        """Tells whether this delete or update is a Python ORM's: on a query or a manager, as a statement, or
        by PyMongo.
        """
        if self.verb in _OF_MONGO or self._is_statement():
            return True
        if self.verb not in ("delete", "adelete", "rawdelete", "update", "aupdate") or not self.before:
            return False
        if self.follows(("values", "valueslist", "aggregate")):
            return False
        # Any other attribute is a field, whose value may be a mapping.
        last = self.before[-1]
        is_query = (
            last.arguments is not None or last.name == CONDITION or self._is_manager(len(self.before) - 1)
        )
        has_manager = any(map(self._is_manager, range(len(self.before))))
        return is_query and (has_manager or (self.has_model() and self.follows(("all", "filter"))))

    def is_on_table(self) -> bool:
        """Tells whether this `drop` or `truncate` is on an SQLAlchemy table, or on a MongoDB collection."""
        if self.owner == "table":
            return True
        return self.verb == "drop" and not self.arguments and "mongo" in self.chain.code.lower()

    def arguments_pick(self) -> bool:
        """Tells whether PyMongo's call is limited to one document, or to those of a filter."""
        if self.verb.endswith("many"):
            return not picks_all(setting(self.arguments, "filter") or argument(self.arguments, 0))
        return self.verb.endswith("one")

    def is_only_shown(self) -> bool:
        """Tells whether an SQLAlchemy statement is only printed or turned into text."""
        return self.names_its_table() and self.chain.caller in ("print", "str")

    def names_its_table(self) -> bool:
        """Tells whether the call is like SQLAlchemy's `delete(User)`, which takes the model as its
        argument.
        """
        is_function = self.owner in ("", "sa", "db", "sqlalchemy")
        return is_function and spelled(self.arguments).rpartition(".")[2][:1].isupper()

    def may_precede_filters(self) -> bool:
        return self._is_statement()

    def _is_statement(self) -> bool:
        """Tells whether the call builds a DELETE or UPDATE statement, as `delete(User)` and
        `User.delete().execute()` do.
        """
        if self.verb not in ("delete", "update"):
            return False
        is_executed = self.chain.caller in ("execute", "exec") or any(
            link.name == "execute" for link in self.after
        )
        is_of_table = self.is_on_model() or self.owner == "table" or self.chain.caller == "execute"
        return (is_executed and is_of_table) or self.names_its_table()

    def _is_manager(self, place: int) -> bool:
        """Tells whether the link at `place` starts a query, as Django's `objects` and SQLAlchemy's `query`
        do.
        """
        link = self.before[place]
        if link.name != "query":
            return link.name in ("objects", "all_objects", "_default_manager", "_base_manager")
        # A request and a data frame have a query too.
        if link.arguments:
            return link.arguments[0].kind == WORD
        return place > 0 and is_model(self.before[place - 1])


class _JavaScriptCall(OrmCall):
    """This knows the calls of Prisma, Drizzle, Sequelize, Knex, Objection, Kysely, TypeORM, Mongoose and
    Supabase.
    """

    def may_precede_filters(self) -> bool:
        return True

    def is_on_rows(self) -> bool:
        """Tells whether this delete or update is a JavaScript ORM's, going by its chain or by a `where` among
        its arguments.
        """
        if self.verb in _OF_MONGO or self.names_its_table() or self._is_on_query():
            return True
        if setting(self.arguments, "where") is not None or is_on(self.arguments, "truncate"):
            return bool(self.before)
        return self.has_model() and self.follows(("findall", "findone", "findbypk", "findbyid"))

    def is_on_table(self) -> bool:
        """Tells whether this `clear`, `drop` or `truncate` is on a table, a model or a collection."""
        if self.verb == "clear":
            return self._is_on_repository() or self._is_on_manager()
        has_only_settings = not self.arguments or self.arguments[0].opens("{")
        is_known = self.is_on_model() or self._is_on_query() or self.owner in ("sequelize", "collection")
        return has_only_settings and is_known

    def arguments_pick(self) -> bool:
        """Tells whether the call's own arguments limit it to some rows.

        The ORMs differ on which argument is the filter.
        """
        first, second = argument(self.arguments, 0), argument(self.arguments, 1)
        if is_on(self.arguments, "truncate"):
            return False
        if (where := setting(self.arguments, "where")) is not None:
            return not picks_all(where)
        if self.verb == "bulkdelete" or (self._is_on_manager() and self.verb != "updateall"):
            return not picks_all(second)
        if self.names_its_table() or self.owner == "createquerybuilder":
            return False
        if self.verb in ("update", "updatemany", "patch"):
            # A filter comes before the new values. Knex's second argument is a value, or what to return.
            has_filter = bool(second) and (self.verb == "updatemany" or self._is_on_repository())
            return has_filter and not picks_all(first)
        return self.verb.endswith("one") or (self.verb != "updateall" and not picks_all(first))

    def names_its_table(self) -> bool:
        """Tells whether the call takes the table as its first argument, as TypeORM's manager, Kysely and
        Drizzle do.
        """
        if self._is_on_manager():
            return True
        if self.verb in ("deletefrom", "updatetable", "bulkdelete"):
            return bool(text_of(self.arguments))
        # A key-value store has `db.delete(key)` too.
        if not any(sign in self.chain.code for sign in ("drizzle", "schema", "/db")):
            return False
        is_name = bool(self.arguments) and self.arguments[0].kind == WORD and not argument(self.arguments, 1)
        return (
            self.verb in ("delete", "update")
            and is_name
            and self.follows(("db", "tx", "drizzle"))
            and not self._is_on_query()
        )

    def _is_on_query(self) -> bool:
        """Tells whether the call is on a query builder or on a TypeORM repository."""
        if self.verb == "destroy":
            # That closes a connection.
            return False
        if self.verb == "update" and self._is_on_repository() and not argument(self.arguments, 1):
            # TypeORM's takes a filter and the values, so this is another kind of repository.
            return False
        is_of_model = self.has_model() and any(
            link.name == "query" and link.arguments == [] for link in self.before
        )
        has_table = any(map(_selects_a_table, self.before))
        return has_table or is_of_model or self._is_on_repository() or self.follows(("createquerybuilder",))

    def _is_on_manager(self) -> bool:
        """Tells whether the call is on TypeORM's entity manager, which takes the entity's class first.

        Its `delete` and `update` need a filter too.
        """
        if self.verb in ("delete", "update") and not argument(self.arguments, 1):
            return False
        first = argument(self.arguments, 0)
        is_class = len(first) == 1 and first[0].kind == WORD and first[0].text[0].isupper()
        return self.owner in ("manager", "entitymanager") and is_class

    def _is_on_repository(self) -> bool:
        return self.owner == "getrepository" or self.owner.endswith(("repo", "repository"))


class _RubyCall(OrmCall):
    """This knows the calls of Active Record and Mongoid."""

    def is_on_rows(self) -> bool:
        """Tells whether this delete or update is on a model, a relation or a record."""
        if self.verb.endswith(("all", "by")):
            return bool(self.before)
        is_record = self.owner in _FINDERS or self.owner == CONDITION
        return self.is_on_model() or (self.has_model() and is_record)

    def is_on_table(self) -> bool:
        """Tells whether this `drop` or `truncate` is on a connection or a collection, or this `clear` on one
        of Sidekiq's queues.
        """
        if self.verb == "clear":
            return self.follows(("sidekiq",))
        return self.owner in ("connection", "leaseconnection", "collection")

    def arguments_pick(self) -> bool:
        """Tells whether the call's arguments name some records, as in `User.destroy(3)`."""
        if self.verb.startswith("update"):
            # On the model itself, an id may come before the new values.
            has_id = bool(argument(self.arguments, 1)) and not _has_key(argument(self.arguments, 0))
            return self.verb == "update" and self.is_on_model() and has_id
        return not self.verb.endswith("all") and bool(self.arguments)


class _PhpCall(OrmCall):
    """This knows the calls of Eloquent, and of Laravel's query builder."""

    def is_on_rows(self) -> bool:
        """Tells whether this delete or update is on an Eloquent model or on a query."""
        if self.verb == "destroy":
            return self.is_on_model()
        return self.has_model() and any(
            link.plain in _FINDERS or link.plain.startswith("where") for link in self.before
        )

    def is_on_table(self) -> bool:
        """Tells whether this is a model's or a query's `truncate()`, or the schema's `drop`."""
        if self.verb == "truncate":
            return self.has_model() and not self.arguments
        return self.verb == "drop" and self.follows(("schema",))

    def arguments_pick(self) -> bool:
        """Tells whether the call's arguments name some rows. Those of `update` are the new values."""
        return self.verb != "update" and bool(self.arguments)


class _ElixirCall(OrmCall):
    """This knows the calls of Ecto."""

    def is_on_rows(self) -> bool:
        return self.owner == "repo"

    def is_on_table(self) -> bool:
        return False

    def names_its_table(self) -> bool:
        return not self.has_model() or bool(self.arguments)

    def arguments_pick(self) -> bool:
        return not self.verb.endswith("all")

    def is_bounded(self) -> bool:
        """Tells whether Ecto's call is on one record, or on a query with a `where` or a `join`."""
        # The query is piped in, or is the first argument, perhaps by way of a variable.
        links = [*self.before, *self.chain.argument_links]
        tokens = [*self.arguments, *(token for link in links for token in link.arguments or ())]
        return (
            self.arguments_pick()
            or any(link.name in ("where", "join") for link in links)
            or _has_where(tokens)
        )


SHAPES: dict[str, type[OrmCall]] = {
    "python": _PythonCall,
    "javascript": _JavaScriptCall,
    "ruby": _RubyCall,
    "php": _PhpCall,
    "elixir": _ElixirCall,
}


def _selects_a_table(link: Link) -> bool:
    """Tells whether a link starts a query on a table that it names, as `knex("users")` does."""
    return (
        link.name in ("knex", "db", "trx", "table", "from")
        and text_of(link.arguments or []).replace(".", "_").isidentifier()
    )


def _has_key(tokens: list[CodeToken]) -> bool:
    """Tells whether Ruby's tokens have a key with its value, as in `name: 1`."""
    return any(token.is_operator(":", "=>") for token in tokens)


def _has_where(tokens: list[CodeToken]) -> bool:
    """Tells whether the tokens have the word `where` or `join` at any depth."""
    return any(token.is_word("where", "join") or _has_where(token.inner) for token in tokens)
