"""Whose files a folder under `location_root` holds. Only a table's own are ever overwritten."""

import hashlib
from urllib.parse import unquote, urlsplit

from crossdock.adapter import Connection, DatabaseError, ProjectError, Relation, RelationKind, Replacement
from crossdock_spark.description import describe_table

_CLAIM = "crossdock.folder"


def is_reached_by_renaming(connection: Connection, staged: Relation, folder: str) -> bool:
    """Whether `folder` is in the schema's own folder, where the catalog moves a table's files as it renames it."""
    own = describe_table(connection, staged).details.get("Location", "")
    return _is_same(own.rpartition("/")[0], folder.rpartition("/")[0])


def claim(connection: Connection, table: Relation, folder: str) -> None:
    """Note that `folder` is this table's, so that the build after a killed one may still overwrite it."""
    name = connection.dialect.render(table)
    connection.execute(f"alter table {name} set tblproperties ('{_CLAIM}' = '{_digest(folder)}')")


def require_own(connection: Connection, change: Replacement, folder: str) -> None:
    if change.existing and change.existing.kind is RelationKind.TABLE:
        details = describe_table(connection, change.existing).details
        if f"{_CLAIM}={_digest(folder)}" in details.get("Table Properties", ""):
            return
        if _is_same(details.get("Location", ""), folder):
            return
    if _has_files(connection, folder):
        raise ProjectError(
            f"{folder} holds files that are not those of {change.target}",
            fix="Remove them, or choose another location_root.",
        )


def _digest(folder: str) -> str:
    # Spark hides a property whose value looks like a URL with credentials.
    return hashlib.sha256(folder.encode()).hexdigest()[:16]


def _is_same(reported: str, configured: str) -> bool:
    """The catalog reports a full URI, where the config may leave out the file system."""
    have, want = urlsplit(reported), urlsplit(configured)
    same_system = have.scheme == (want.scheme or have.scheme) and have.netloc == (want.netloc or have.netloc)
    return same_system and want.path in (have.path.rstrip("/"), unquote(have.path).rstrip("/"))


def _has_files(connection: Connection, folder: str) -> bool:
    options = f"path {connection.dialect.literal(folder)}, recursiveFileLookup 'true'"
    try:
        connection.execute(f"create or replace temporary view crossdock_files using binaryFile options ({options})")
    except DatabaseError as error:
        if error.code == "PATH_NOT_FOUND":
            return False
        raise
    return bool(connection.execute("select path from crossdock_files limit 1").rows)
