"""What follows a build: indexes, grants and comments."""

import os
from collections.abc import Callable

from crossdock.adapter import Config, Connection, Feature, ProjectError, Relation, RelationKind
from crossdock.materialize.build import Build


def finish(build: Build, kind: RelationKind, *, created: bool) -> None:
    relation = build.relation.as_kind(kind)
    if created and kind is not RelationKind.VIEW:
        create_indexes(build, relation)
    apply_grants(build.connection, relation, build.config, build.warn)
    persist_descriptions(build, relation)


def create_indexes(build: Build, relation: Relation) -> None:
    # Elsewhere this is another warehouse's setting, and leaving it out changes no result.
    if Feature.INDEXES not in build.dialect.features(build.config):
        return
    for index in build.config.get("indexes") or ():
        if not isinstance(index, dict) or not isinstance(index.get("columns"), list):
            raise ProjectError("each of 'indexes' needs a list of 'columns'")
        name = f"{relation.name.encode()[:40].decode(errors='ignore')}_{os.urandom(6).hex()}"
        statement = build.dialect.create_index(
            relation, name, index["columns"], bool(index.get("unique")), index.get("type")
        )
        build.connection.execute(statement)


def apply_grants(connection: Connection, relation: Relation, config: Config, warn: Callable[[str], None]) -> None:
    """Leave exactly the configured grants on the relation. With none configured, leave it alone."""
    dialect, grants = connection.dialect, config.get("grants")
    if not grants:
        return
    if Feature.GRANTS not in dialect.features(config):
        warn(f"{dialect.display_name} has no grants, so the 'grants' config is ignored")
        return

    def spelled_alike(grantee: str) -> str:
        return grantee.strip(dialect.quote_character).lower()

    wanted = {privilege.lower(): set(map(spelled_alike, grantees)) for privilege, grantees in grants.items()}
    for privilege, holders in connection.grants(relation).items():
        for holder in holders:
            if spelled_alike(holder) not in wanted.get(privilege.lower(), ()):
                connection.execute(dialect.revoke(relation, privilege, holder))
    for privilege, grantees in grants.items():
        for grantee in grantees:
            connection.execute(dialect.grant(relation, privilege, grantee))


def persist_descriptions(build: Build, relation: Relation) -> None:
    wanted, node = build.config.get("persist_docs") or {}, build.node
    if not any(wanted.values()):
        return
    if Feature.COMMENTS not in build.dialect.features(build.config):
        build.warn(f"{build.dialect.display_name} has no comments, so 'persist_docs' is ignored")
        return
    described = {
        name.lower(): column["description"] for name, column in node.columns.items() if column.get("description")
    }
    existing = build.steps.commentable(build.connection, relation) if wanted.get("columns") and described else []
    columns = {name: described[name.lower()] for name in existing if name.lower() in described}
    build.steps.comment(build.connection, relation, node.description if wanted.get("relation") else None, columns)
