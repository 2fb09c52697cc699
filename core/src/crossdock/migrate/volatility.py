"""Which of a node's columns derive from the clock or from a random value, so that two builds cannot agree."""

from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

from crossdock.adapter import CrossdockError
from crossdock.migrate.sides import Side
from crossdock.project.graph import parents_first
from crossdock.project.nodes import Node, NodeKind
from crossdock.translate.clock import pinned
from crossdock.translate.parsing import grammar_of
from crossdock.translate.phrasebook import phrasebook

# What the clock is replaced by, so that every dialect's word for it shows as one literal.
_MARK = "1111-11-11"
_RANDOM = (exp.Rand, exp.Randn, exp.Uuid)


class Volatility:
    """When the SQL cannot be read, no column is volatile: a difference is never excused on a guess."""

    def __init__(self, side: Side) -> None:
        self._side, self._run = side, side.run
        self._known: dict[str, set[str]] = {}
        outputs = (node for node in side.nodes.values() if node.output)
        self._writers = {side.dialect.key(node.relation): node for node in outputs if node.relation}

    def columns(self, node: Node) -> set[str]:
        """In lower case."""
        graph = self._run.project.graph
        upstream = graph.ancestors([node.id]) | {node.id}
        for node_id in parents_first({own: graph.parents[own] for own in upstream}):
            self._of(graph.nodes[node_id])
        return self._known[node.id]

    def _of(self, node: Node) -> set[str]:
        if node.id not in self._known:
            self._known[node.id] = set()
            writer = self._writers.get(self._side.dialect.key(node.relation)) if node.relation else None
            with suppress(CrossdockError, sqlglot.errors.SqlglotError, RecursionError):
                if node.kind is NodeKind.SOURCE and writer:
                    self._known[node.id] = self._of(writer)
                elif node.output:
                    self._known[node.id] = self._read(node)
        return self._known[node.id]

    def _read(self, node: Node) -> set[str]:
        job = self._run.project.compile(node, self._run)
        found = self._in_query(node, job.sql) if job.sql else set()
        for hook in job.after:
            for tree in self._parsed(node, hook.render()):
                assigned = tree.expressions if isinstance(tree, exp.Update) else ()
                found |= {item.this.name.lower() for item in assigned if self._is_volatile(item.expression, node)}
        if node.kind is NodeKind.SNAPSHOT and not node.config.get("updated_at"):
            found |= {name.lower() for name in job.settings["history_columns"].values()}
        return found

    def _parsed(self, node: Node, sql: str) -> list[exp.Expr]:
        author, settings = self._run.author(node), self._run.host.settings
        if not settings.at:
            sql = pinned(sql, author, self._run.started_at.replace(year=1111, month=11, day=11))
        return [tree for tree in grammar_of(author.dialect).parse(sql) if tree]

    def _is_volatile(self, expression: exp.Expr, node: Node) -> bool:
        author = self._run.author(node)
        random = phrasebook(author.phrasebook, author.dialect.sqlglot_name).random
        # A template may have written this run's id or its start into the text.
        marks = (_MARK, self._run.invocation.id, *self._run.project.clock_marks())
        return any(
            isinstance(part, _RANDOM)
            or (isinstance(part, exp.Anonymous) and part.name.lower() in random)
            or (isinstance(part, exp.Literal) and any(mark in part.name for mark in marks))
            for part in expression.walk()
        )

    def _inputs(self, node: Node) -> list[Node]:
        """The tables that it reads, through any that are inlined."""
        found, waiting = [], list(node.depends_on)
        while waiting:
            parent = self._side.nodes[waiting.pop()]
            stored = parent.output or parent.kind is NodeKind.SOURCE
            found.append(parent) if stored else waiting.extend(parent.depends_on)
        return found

    def _in_query(self, node: Node, sql: str) -> set[str]:
        (tree,) = self._parsed(node, sql)[:1] or [exp.Null()]
        inputs = [parent for parent in self._inputs(node) if parent.relation]
        if not self._is_volatile(tree, node) and not any(map(self._of, inputs)):
            return set()
        # Names are compared in lower case, and tables by schema and name.
        for identifier in tree.find_all(exp.Identifier):
            identifier.set("this", identifier.name.lower())
        for table in tree.find_all(exp.Table):
            table.set("catalog", None)
        schema: dict[str, dict[str, dict[str, str]]] = {}
        tainted: dict[tuple[str, str], set[str]] = {}
        for parent in [*inputs, node]:
            assert parent.relation is not None
            place = (parent.relation.schema or "").lower(), parent.relation.name.lower()
            with suppress(CrossdockError):
                names = [column.name.lower() for column in self._side.session.catalog.columns(parent.relation)]
                schema.setdefault(place[0], {})[place[1]] = dict.fromkeys(names, "unknown")
            tainted[place] = self._of(parent)
        tree = qualify(tree, schema=MappingSchema(dict(schema), normalize=False), validate_qualify_columns=False)
        outputs: dict[int, list[tuple[str, bool]]] = {}

        def reads_tainted(column: exp.Column, scope: Scope) -> bool:
            source = scope.sources.get(column.table)
            if isinstance(source, exp.Table):
                return column.name in tainted.get((source.db, source.name), ())
            return source is not None and (column.name, True) in outputs.get(id(source.expression), ())

        last: list[tuple[str, bool]] = []
        for scope in traverse_scope(tree):
            query = scope.expression
            if isinstance(query, exp.SetOperation):
                sides = (outputs.get(id(side.unnest()), []) for side in (query.this, query.expression))
                last = [(name, first or second) for (name, first), (_, second) in zip(*sides, strict=False)]
            else:
                last = [
                    (
                        item.output_name,
                        self._is_volatile(item, node)
                        or any(reads_tainted(column, scope) for column in item.find_all(exp.Column)),
                    )
                    for item in (query.selects if isinstance(query, exp.Query) else ())
                ]
            outputs[id(query)] = last
        return {name for name, volatile in last if volatile}
