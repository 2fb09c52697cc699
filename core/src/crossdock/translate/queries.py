"""Translating a query's frame: WITH, set operations, VALUES and FROM. It is written in SQL that all targets share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

from msgspec import structs
from sqlglot import exp

from crossdock.adapter import Relation
from crossdock.translate.expressions import Expressions, Translation
from crossdock.translate.parsing import refuse_other_parts
from crossdock.translate.scope import Query, Scope, Shape, Table, named, stored_name
from crossdock.translate.selects import MODIFIERS, select
from crossdock.translate.values import Type, UntranslatableError, Value, common_type


class Queries:
    def __init__(self, translation: Translation, shape_of: Callable[[Relation], Shape], default: Relation) -> None:
        """`default` has the target's own database and schema."""
        self.translation = translation
        self._shape_of = shape_of
        self._default = default
        self._quote = translation.target.quote
        self._numbers = count(1)

    def scope(self) -> Scope:
        return Scope(self.translation, self.query)

    def expressions(self, scope: Scope) -> Expressions:
        return Expressions(self.translation, scope, self.translation.book)

    def fresh_alias(self) -> str:
        return self.translation.target.fold(f"crossdock_{next(self._numbers)}")

    def query(self, node: exp.Expr, outer: Scope) -> Query:
        scope = outer.child()
        prefix = self.with_clause(node, scope)
        if isinstance(node, exp.Select):
            query = select(node, self.expressions(scope), scope, self._from(node, scope), self.fresh_alias)
        else:
            query = self._unmodified(node, scope)
            if modifiers := {name: node.args[name] for name in MODIFIERS if node.args.get(name)}:
                scope.add(table := scope.table(self.fresh_alias(), query.columns))
                source = f"({query.sql}) {self._quote(table.alias)}"
                whole = exp.Select(expressions=[exp.Star()], **modifiers)
                query = select(whole, self.expressions(scope), scope, source, self.fresh_alias)
        if prefix and query.sql.startswith("with "):
            query = self._wrapped(query, query.columns)
        return Query(prefix + query.sql, query.columns, False) if prefix else query

    def _unmodified(self, node: exp.Expr, scope: Scope) -> Query:
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, scope)
        if isinstance(node, exp.Values):
            return self._values(node, scope)
        if isinstance(node, exp.Subquery | exp.Paren):
            refuse_other_parts(node, "this", "alias", "with_", *MODIFIERS)
            return self.query(node.this, scope)
        raise UntranslatableError(f"{node.key.upper()} is not supported here")

    def with_clause(self, node: exp.Expr, scope: Scope) -> str:
        clause = node.args.get("with_")
        if not clause:
            return ""
        refuse_other_parts(clause, "expressions", "recursive")
        definitions = []
        for cte in clause.expressions:
            refuse_other_parts(cte, "this", "alias", "materialized")
            alias = cte.args["alias"]
            name, body = stored_name(self.translation, alias.this), cte.this
            if clause.recursive and isinstance(body, exp.Union):
                # The first branch gives the columns that the later ones read.
                scope.ctes[name.lower()] = name, self._renamed(self.query(body.this, scope).stored_columns, alias)
            query = self.query(body, scope)
            columns = self._renamed(query.stored_columns, alias)
            scope.ctes[name.lower()] = name, columns
            listed = ""
            if alias.columns and clause.recursive:
                listed = f" ({self.translation.target.column_list(own for own, _ in columns)})"
            elif alias.columns:
                query = self._wrapped(query, columns)
            definitions.append(f"{self._quote(name)}{listed} as (\n{query.sql}\n)")
        return f"with {'recursive ' * clause.recursive}" + ",\n".join(definitions) + "\n"

    def _renamed(self, columns: Shape, alias: exp.TableAlias | None) -> Shape:
        names = [stored_name(self.translation, name) for name in (alias.columns if alias else ())]
        return [(names[at] if at < len(names) else name, type) for at, (name, type) in enumerate(columns)]

    def _wrapped(self, query: Query, wanted: Shape) -> Query:
        """The same rows as a plain select, under other names and in types that fit those wanted."""
        table = self.scope().table(self.fresh_alias(), query.columns)
        values = [self._fitted(value, type) for (_, value), (_, type) in zip(table.columns, wanted, strict=True)]
        listed = ", ".join(
            f"{value.sql} as {self._quote(name)}" for value, (name, _) in zip(values, wanted, strict=True)
        )
        return Query(f"select {listed} from ({query.sql}) {self._quote(table.alias)}", wanted)

    def _fitted(self, value: Value, type: Type) -> Value:
        writer = self.translation.writer
        if value.type.kind in ("null", "string") and type.kind not in ("null", "text", "other"):
            return writer.cast(replace(value, sql="null") if value.type.kind == "null" else value, type)
        return writer.coerce(value, type)

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Query:
        # Walked without recursion: a generated union can have thousands of branches.
        spine = [node]
        while isinstance(left := spine[-1].this, exp.SetOperation) and not any(
            map(left.args.get, ("with_", *MODIFIERS))
        ):
            spine.append(left)
        spine.reverse()
        for operation in spine:
            refuse_other_parts(operation, "this", "expression", "distinct", "with_", *MODIFIERS)
        if len({isinstance(operation, exp.Intersect) for operation in spine}) > 1:
            raise UntranslatableError("INTERSECT beside another set operation needs parentheses")
        branches = [self.query(branch, scope) for branch in (spine[0].this, *(item.expression for item in spine))]
        if len({len(branch.columns) for branch in branches}) > 1:
            raise UntranslatableError("the sides of its set operation have different numbers of columns")
        adapts = "quoted literals adapt in unions" in self.translation.book.habits
        columns = [
            (same[0][0], common_type(type for _, type in same))
            for same in zip(*(branch.columns if adapts else branch.stored_columns for branch in branches), strict=True)
        ]
        sql = self.fitted_to(branches[0], columns)
        spelled = " distinct" * ("set operations say distinct" in self.translation.writer.book.habits)
        for operation, branch in zip(spine, branches[1:], strict=True):
            sql += f"\n{operation.key}{spelled if operation.args.get('distinct') else ' all'}\n"
            sql += self.fitted_to(branch, columns)
        return Query(sql, columns, False)

    def fitted_to(self, query: Query, columns: Shape) -> str:
        """As a plain select whose columns fit beside these."""
        probes = [(Value("x", own), type) for (_, own), (_, type) in zip(query.columns, columns, strict=True)]
        if query.bare and all(self._fitted(probe, type) is probe for probe, type in probes):
            return query.sql
        if query.refit:
            return query.refit([type for _, type in columns], self._fitted)
        return self._wrapped(query, columns).sql

    def _values(self, node: exp.Values, scope: Scope) -> Query:
        expressions = self.expressions(scope)
        rows = [list(map(expressions.value, row.expressions)) for row in node.expressions]
        if len(set(map(len, rows))) > 1:
            raise UntranslatableError("its VALUES rows have different lengths")
        types = [common_type(value.type for value in column) for column in zip(*rows, strict=True)]
        first = "col0" if "values count from zero" in self.translation.book.habits else "column1"
        names = [self.translation.target.fold(f"{first[:-1]}{int(first[-1]) + at}") for at in range(len(types))]
        columns = self._renamed(list(zip(names, types, strict=True)), node.args.get("alias"))
        selects = (
            ", ".join(
                f"{self._fitted(it, type).sql} as {self._quote(name)}"
                for it, (name, type) in zip(row, columns, strict=True)
            )
            for row in rows
        )
        return Query("\nunion all ".join(f"select {listed}" for listed in selects), columns, False)

    def _from(self, node: exp.Select, scope: Scope) -> str:
        clause = node.args.get("from_")
        return self.sources(clause.this, node.args.get("joins") or (), scope) if clause else ""

    def sources(self, first: exp.Expr, joins: Sequence[exp.Join], scope: Scope) -> str:
        sql, table = self._source(first, scope)
        scope.add(table)
        for join in (*(first.args.get("joins") or ()), *joins):
            sql += self._join(join, scope)
        return sql

    def _join(self, join: exp.Join, scope: Scope) -> str:
        refuse_other_parts(join, "this", "on", "using", "side", "kind", "method")
        if (
            join.kind not in ("", "INNER", "OUTER", "CROSS")
            or join.method not in ("", "NATURAL")
            or join.this.args.get("joins")
        ):
            raise UntranslatableError(f"a {join.method or join.kind or 'nested'} join is not supported")
        sql, table = self._source(join.this, scope)
        left, expressions = list(scope.visible), self.expressions(scope)
        scope.add(table)
        shared = [stored_name(self.translation, name) for name in join.args.get("using") or ()]
        if join.method:
            shared = [name for name, _ in left if named(table.columns, name)]
        conditions = [expressions.condition(on).sql] if (on := join.args.get("on")) else []
        merged = []
        for name in shared:
            if not (named(left, name) and named(table.columns, name)):
                raise UntranslatableError(f"USING names '{name}', which is not on both sides")
            ours, theirs = named(left, name)[0], named(table.columns, name)[0]
            conditions.append(expressions.compare("=", ours, theirs).sql)
            both = self.translation.combine("coalesce(a, b)", a=ours, b=theirs) if join.side == "FULL" else ours
            merged.append((name, theirs if join.side == "RIGHT" else both))
        by_name = {name.lower(): value for name, value in merged}
        rest = [column for column in scope.visible if column[0].lower() not in by_name]
        if "using keeps columns in place" in self.translation.book.habits:
            in_place = [(name, by_name.get(name.lower(), value)) for name, value in left]
            scope.visible = in_place + [column for column in table.columns if column[0].lower() not in by_name]
        else:
            scope.visible = merged + rest
        if not conditions and not join.side:
            return f"\ncross join {sql}"
        return f"\n{f'{join.side.lower()} ' if join.side else ''}join {sql} on {' and '.join(conditions) or 'true'}"

    def _source(self, node: exp.Expr, scope: Scope) -> tuple[str, Table]:
        alias = node.args.get("alias")
        name = stored_name(self.translation, alias.this) if alias and alias.this else None
        if isinstance(node, exp.Table | exp.Lateral):
            refuse_other_parts(node, "this", "db", "catalog", "alias", "joins")
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            sql, columns = self._table(node, scope)
            name, lateral = name or stored_name(self.translation, node.this), False
            if alias and alias.columns:
                sql = f"({self._wrapped(Query(f'select * from {sql}', columns), self._renamed(columns, alias)).sql})"
        else:
            inner = node.this if isinstance(node, exp.Table | exp.Lateral) else node
            # Only a function or a lateral query sees the tables before it, but for the rest that cannot matter.
            beside = replace(scope, aliases=[]).child()
            query = (
                self.query(inner, beside)
                if isinstance(inner, exp.Query | exp.Values)
                else self._rows(inner, beside, alias)
            )
            columns = query.stored_columns
            if self._renamed(columns, alias) != columns:
                query = self._wrapped(query, self._renamed(columns, alias))
            sql, name, lateral = (
                f"(\n{query.sql}\n)",
                name or self.fresh_alias(),
                beside.correlated and bool(scope.tables),
            )
        return f"{'lateral ' * lateral}{sql} as {self._quote(name)}", scope.table(name, self._renamed(columns, alias))

    def _rows(self, call: exp.Expr, scope: Scope, alias: exp.TableAlias | None) -> Query:
        """A function in FROM."""
        if isinstance(call, exp.Unnest):
            refuse_other_parts(call, "expressions", "alias")
            call = call.expressions[0] if len(call.expressions) == 1 else call
        value = self.expressions(scope).value(call)
        value = self.translation.writer.say("each", [value]) if value.type.kind == "array" else value
        by_alias = alias and alias.this and "an alias names a function's column" in self.translation.book.habits
        name = stored_name(
            self.translation, alias.this if alias and by_alias else exp.to_identifier(call.name or call.key)
        )
        return Query(f"select {value.sql} as {self._quote(name)}", [(name, value.type)])

    def _table(self, node: exp.Table, scope: Scope) -> tuple[str, Shape]:
        name = stored_name(self.translation, node.this).lower()
        for owner in scope.chain() if not node.db else ():
            if name in owner.ctes:
                return self._quote(owner.ctes[name][0]), owner.ctes[name][1]
        relation = self.relation(node)
        return self.translation.target.render(relation), self._shape_of(relation)

    def relation(self, node: exp.Table) -> Relation:
        """`ref` and `source` have put the target's own names in the text, so these are kept as they are."""
        database, schema, name = (node.args.get(part) for part in ("catalog", "db", "this"))
        whole = bool(node.meta_get("quoted_table"))
        first, second, third = (whole or bool(part and part.quoted) for part in (database, schema, name))
        written = Relation(node.catalog or None, node.db or None, node.name, (first, second, third))
        found, default = self.translation.source.unrendered(written), self._default
        # A dialect may leave out the schema that it takes for granted, which the target need not.
        if not found.schema and self.translation.source.render(
            structs.replace(written, schema=default.schema)
        ) == self.translation.source.render(written):
            found = structs.replace(found, schema=default.schema)
        if found.schema and not found.database:
            found = structs.replace(found, database=default.database, quoted=(default.quoted[0], *found.quoted[1:]))
        return found
