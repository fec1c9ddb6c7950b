"""Runs one statement for many rows, in the way that is cheapest on each database.

PostgreSQL gets each column as one array, which costs us no call for each row. SQLite runs the
statement once a row. Times are given in microseconds, and JSON as text.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from psycopg.types.json import Jsonb
from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql

from reviewstream.store.arrays import as_array

Columns = dict[str, Sequence[Any]]

_encode = msgspec.json.Encoder().encode
_LONG = 1000
_TIME = "TIMESTAMP WITH TIME ZONE"
# How a type travels to PostgreSQL, and how it is converted there.
_SENT_AS = {_TIME: "BIGINT", "BYTEA": "TEXT", "JSONB": "TEXT"}
_CONVERSIONS = {
    _TIME: "timestamptz 'epoch' + {} * interval '1 microsecond'",
    "BYTEA": "decode({}, 'base64')",
    "JSONB": "{}::jsonb",
}
_SQLITE_TIME = "datetime({0} / 1000000, 'unixepoch') || printf('.%06d', {0} % 1000000)"


def as_columns(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Columns:
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def insert_new(
    connection: Connection, table: Table, columns: Columns, **same: Any
) -> list[tuple[Any, ...]]:
    """Insert the rows whose key is not there yet, and give the keys of the others.

    `same` gives the columns that hold one value in every row. No key may appear twice.
    """
    key = _key(table)
    size = len(columns[key[0]])
    varying, constants = _split(columns, same)
    if connection.dialect.name == "postgresql":
        statement = _postgres_insert(table, tuple(varying), tuple(constants))
        parameters = _postgres_parameters(_types(table), varying, constants) | {"size": size}
        return list(map(tuple, connection.exec_driver_sql(statement, parameters).all()))

    values = _sqlite_values(_types(table), varying, constants)
    last = connection.exec_driver_sql(f"SELECT max(rowid) FROM {table.name}").scalar() or 0
    statement = f"""
        INSERT INTO {table.name} ({", ".join(values)}) VALUES ({", ".join(values.values())})
        ON CONFLICT DO NOTHING"""
    if connection.exec_driver_sql(statement, _rows(varying)).rowcount == size:
        return []
    query = f"SELECT {', '.join(key)} FROM {table.name} WHERE rowid > ?"
    added = set(map(tuple, connection.exec_driver_sql(query, (last,)).all()))
    return [each for each in _rows({name: columns[name] for name in key}) if each not in added]


def update(
    connection: Connection,
    table: Table,
    columns: Columns,
    also_set: str = "",
    where: str = "true",
    extra: Mapping[str, tuple[str, Sequence[Any]]] = {},
    **same: Any,
) -> int:
    """Set these columns in the rows with these keys, and count the rows changed.

    `extra` gives the type and values of columns that the table lacks. `also_set` and `where` are
    SQL, in which the name of such a column in braces stands for its value.
    """
    changes = [f"{name} = {{{name}}}" for name in (*columns, *same) if name not in _key(table)]
    statement = f"UPDATE {table.name} SET {', '.join(filter(None, [*changes, also_set]))}"
    types = _types(table) | {name: kind for name, (kind, _) in extra.items()}
    columns = columns | {name: column for name, (_, column) in extra.items()}
    return _run_by_key(connection, table, statement, "FROM", where, types, *_split(columns, same))


def delete(connection: Connection, table: Table, keys: Columns) -> int:
    statement = f"DELETE FROM {table.name}"
    return _run_by_key(
        connection, table, statement, "USING", "true", _types(table), *_split(keys, {})
    )


def _run_by_key(
    connection: Connection,
    table: Table,
    statement: str,
    joining: str,
    where: str,
    types: dict[str, str],
    varying: Columns,
    constants: dict[str, Any],
) -> int:
    key = " AND ".join(f"{name} = {{{name}}}" for name in _key(table))
    if connection.dialect.name == "sqlite":
        values = _sqlite_values(types, varying, constants)
        statement = f"{statement} WHERE {key} AND ({where})".format_map(values)
        return connection.exec_driver_sql(statement, _rows(varying)).rowcount
    # This leaves one plan: a probe of the key for each row. Given a plain join and statistics that
    # are older than the rows, PostgreSQL compares the whole batch with every row of a source.
    connection.exec_driver_sql("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
    batch, values = _postgres_values(types, varying, constants)
    statement = f"""
        {statement} {joining} {batch},
        LATERAL (SELECT ctid AS place FROM {table.name} WHERE {key} LIMIT 1) found
        WHERE {table.name}.ctid = found.place AND ({where})""".format_map(values)
    parameters = _postgres_parameters(types, varying, constants)
    return connection.exec_driver_sql(statement, parameters).rowcount


def _split(columns: Columns, same: dict[str, Any]) -> tuple[Columns, dict[str, Any]]:
    """Most columns hold one value for a whole batch, and it is cheaper to send that once."""
    varying, constants = {}, dict(same)
    for name, column in columns.items():
        first = column[0]
        if (
            first != column[-1]
            or column.count(first) < len(column)
            # In SQLite's SQL, a float might not read back the same, nor a long value fit.
            or type(first) is float
            or (type(first) in (str, bytes) and len(first) > _LONG)
        ):
            varying[name] = column
        else:
            constants[name] = first
    if not varying:
        name = next(iter(columns))
        varying[name] = columns[name]
        del constants[name]
    return varying, constants


@lru_cache(256)
def _postgres_insert(table: Table, varying: tuple[str, ...], constants: tuple[str, ...]) -> str:
    types, key = _types(table), _key(table)
    batch, values = _postgres_values(types, varying, constants)
    # Every writer takes keys in this order, so that no two wait for each other.
    order = [values[n] + ' COLLATE "C"' * (types[n] == "TEXT") for n in key if n in varying]
    some_were_there = "(SELECT count(*) FROM added) < %(size)s::int"
    return f"""
        WITH added AS (
            INSERT INTO {table.name} ({", ".join(values)})
            SELECT {", ".join(values.values())} FROM {batch} ORDER BY {", ".join(order) or 1}
            ON CONFLICT ({", ".join(key)}) DO NOTHING RETURNING {", ".join(key)}
        )
        SELECT * FROM (
            SELECT {", ".join(values[name] for name in key)} FROM {batch} EXCEPT TABLE added
        ) others WHERE {some_were_there}"""


def _postgres_values(
    types: dict[str, str], varying: Iterable[str], constants: Iterable[str]
) -> tuple[str, dict[str, str]]:
    """The batch as a subquery, and the SQL for each column's value in a row of it."""
    arrays, values = [], {}
    for name in varying:
        arrays.append(f"unnest(%({name})s::{_SENT_AS.get(types[name], types[name])}[]) AS _{name}")
        values[name] = _CONVERSIONS.get(types[name], "{}").format(f"_{name}")
    for name in constants:
        value = f"(%(constants)s ->> '{name}')::{_SENT_AS.get(types[name], types[name])}"
        values[name] = f"(SELECT {_CONVERSIONS.get(types[name], '{}').format(value)})"
    return f"(SELECT {', '.join(arrays)}) batch", values


def _postgres_parameters(
    types: dict[str, str], varying: Columns, constants: dict[str, Any]
) -> dict[str, Any]:
    parameters: dict[str, Any] = {"constants": Jsonb(constants, _encode)}
    for name, column in varying.items():
        parameters[name] = as_array(column, long=name == "text" or types[name] == "JSONB")
    return parameters


def _sqlite_values(
    types: dict[str, str], varying: Iterable[str], constants: dict[str, Any]
) -> dict[str, str]:
    values = {name: f"?{number}" for number, name in enumerate(varying, 1)}
    values |= {name: _literal(value) for name, value in constants.items()}
    return {n: _SQLITE_TIME.format(v) if types[n] == _TIME else v for n, v in values.items()}


def _literal(value: str | bytes | int | None) -> str:
    """For SQLite, whose driver would bind the value again for each row. Hex needs no escaping."""
    if isinstance(value, str):
        return f"CAST({_literal(value.encode())} AS TEXT)"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return "NULL" if value is None else f"({int(value)})"


def _rows(columns: Columns) -> list[tuple[Any, ...]]:
    return list(zip(*columns.values(), strict=True))


@lru_cache
def _key(table: Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.primary_key)


@lru_cache
def _types(table: Table) -> dict[str, str]:
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    return {column.name: column.type.compile(dialect) for column in table.c}
