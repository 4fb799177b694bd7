"""Saves PostgreSQL's databases with pg_dump, and restores them with psql.

database    decides what to do, and is the only part that others use
sessions    runs the two programs with settled options, and words their errors
surveys     asks the server what a database has, and whether it can be saved
dumps       reads pg_dump's text, to store it and to compare it
scripts     turns a stored dump into the statements that restore it
"""

from tracker.checkpoints.store.databases.postgresql.database import PostgreSql as PostgreSql
