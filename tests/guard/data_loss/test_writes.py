"""A real PostgreSQL shows which statements leave a database changed."""

import shlex

import pytest

from guard import check

RESET = """drop schema if exists trial cascade; create schema trial;
create table trial.t (a int); insert into trial.t values (1)"""
STATE = "select (select count(*) from pg_tables where schemaname = 'trial'), (select sum(a) from trial.t)"


@pytest.mark.parametrize(
    "text",
    [
        "select replace('insert', 'a', 'b') from trial.t for update",
        "select 1 -- ; delete from trial.t",
        "select * into trial.u from trial.t",
        "select * into temp u from trial.t",
        "insert into trial.t values (2)",
        "with gone as (delete from trial.t returning a) select * from gone",
        "with one as (select 1) insert into trial.t select * from one",
        "with one as (select 1) select * from one",
        "explain update trial.t set a = 5",
        "explain analyze update trial.t set a = 5",
        "explain analyze select * from trial.t for update",
        "begin; update trial.t set a = 5; rollback",
        "begin; update trial.t set a = 5; commit",
        "update trial.t set a = 5; commit; begin; rollback",
        "create table trial.u (a int)",
        "create temp table u (a int); insert into u values (1); drop table u",
        "copy (select * from trial.t) to stdout",
        "do $$ begin insert into trial.t values (2); end $$",
    ],
)
def test_statements_are_listed_if_they_change_the_database(postgres, text):
    assert postgres("-c", RESET).returncode == 0
    before = postgres("-c", STATE).stdout
    assert postgres("-c", text).returncode == 0
    has_changed = postgres("-c", STATE).stdout != before
    assert bool(check(f"psql -c {shlex.quote(text)}", root="/home/dev/project").outward) == has_changed
