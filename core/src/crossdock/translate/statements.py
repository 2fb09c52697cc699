"""Translating the statements that hooks and macros run."""

import sqlglot
from sqlglot import exp

from crossdock.adapter import Relation, RelationKind
from crossdock.translate.parsing import refuse_other_parts
from crossdock.translate.queries import Queries
from crossdock.translate.scope import Scope, Table, named, stored_name
from crossdock.translate.values import UntranslatableError

# These compute no value, so sqlglot's own spelling of them is enough.
_WITHOUT_VALUES = (
    *(exp.Alter, exp.Analyze, exp.Comment, exp.Commit, exp.Create, exp.Drop, exp.Grant, exp.Revoke, exp.Rollback),
    *(exp.Transaction, exp.TruncateTable),
)
_COMPUTING = (exp.Func, exp.Query, exp.Binary, exp.Command, exp.UserDefinedFunction)


class Statements(Queries):
    def statement(self, node: exp.Expr) -> str:
        scope = self.scope()
        if isinstance(node, exp.Query | exp.Values):
            return self.query(node, scope).sql
        if isinstance(node, exp.Create) and node.kind in ("TABLE", "VIEW") and node.expression:
            return self._create_as(node, scope)
        if isinstance(node, exp.Insert):
            return self._insert(node, scope)
        if isinstance(node, exp.Update):
            return self._update(node, scope)
        if isinstance(node, exp.Delete):
            return self._delete(node, scope)
        if isinstance(node, exp.Merge):
            return self._merge(node, scope)
        if isinstance(node, _WITHOUT_VALUES) and not node.find(*_COMPUTING):
            return self._respelled(node)
        raise UntranslatableError(f"the statement `{node.sql(self.translation.book.grammar)[:80]}` is not supported")

    def _create_as(self, node: exp.Create, scope: Scope) -> str:
        refuse_other_parts(node, "this", "kind", "expression", "replace", "properties")
        properties = node.args["properties"].expressions if node.args.get("properties") else []
        if not isinstance(node.this, exp.Table) or not all(
            isinstance(item, exp.TemporaryProperty | exp.TransientProperty | exp.UnloggedProperty)
            for item in properties
        ):
            raise UntranslatableError("CREATE with options or a column list is not supported")
        target, sql = self.translation.target, self.query(node.expression, scope).sql
        relation = self.relation(node.this).as_kind(RelationKind((node.kind or "").lower()))
        if node.find(exp.TemporaryProperty) and relation.kind is RelationKind.TABLE:
            return target.create_temporary_as(relation, sql)
        return target.create_as(relation, sql, {}, bool(node.args.get("replace")))

    def _insert(self, node: exp.Insert, scope: Scope) -> str:
        refuse_other_parts(node, "this", "expression", "with_")
        relation = self.relation(node.this.this if isinstance(node.this, exp.Schema) else node.this)
        table = scope.table("", self._shape_of(relation))
        listed = [self._own_column(table, name) for name in node.this.expressions]
        if clause := node.args.get("with_"):
            node.expression.set("with_", clause)
        query = self.query(node.expression, scope)
        names = listed or [name for name, _ in table.columns][: len(query.columns)]
        if len(names) != len(query.columns):
            raise UntranslatableError("its INSERT has more values than columns, or fewer")
        wanted = [(name, named(table.columns, name)[0].type) for name in names]
        return self.translation.target.insert(relation, names, self.fitted_to(query, wanted))

    def _own_column(self, table: Table, node: exp.Expr) -> str:
        name = stored_name(self.translation, node.this if isinstance(node, exp.Column) else node).lower()
        return next((own for own, _ in table.columns if own.lower() == name), name)

    def _assignments(self, items: list[exp.Expr], scope: Scope) -> str:
        table, expressions = scope.tables[0], self.expressions(scope)
        pairs = [(self._own_column(table, item.this), expressions.value(item.expression)) for item in items]
        return ", ".join(f"{self._quote(name)} = {value.sql}" for name, value in pairs)

    def _where(self, node: exp.Expr, scope: Scope) -> str:
        return self.expressions(scope).condition(node.args["where"].this).sql if node.args.get("where") else "true"

    def _update(self, node: exp.Update, scope: Scope) -> str:
        refuse_other_parts(node, "this", "expressions", "from_", "where")
        table = self.sources(node.this, (), scope)
        others = f" from {self.sources(clause.this, (), scope)}" if (clause := node.args.get("from_")) else ""
        return (
            f"update {table} set {self._assignments(node.expressions, scope)}{others} where {self._where(node, scope)}"
        )

    def _delete(self, node: exp.Delete, scope: Scope) -> str:
        refuse_other_parts(node, "this", "using", "where")
        table, inner = self.sources(node.this, (), scope), scope.child()
        others = ", ".join(self.sources(item, (), inner) for item in node.args.get("using") or ())
        condition = self._where(node, inner)
        return f"delete from {table} where " + (
            f"exists (select 1 from {others} where {condition})" if others else condition
        )

    def _merge(self, node: exp.Merge, scope: Scope) -> str:
        refuse_other_parts(node, "this", "using", "on", "whens")
        table, source = (self.sources(node.args[part], (), scope) for part in ("this", "using"))
        expressions = self.expressions(scope)
        lines = [f"merge into {table} using {source} on {expressions.condition(node.args['on']).sql}"]
        for when in node.args["whens"].expressions:
            refuse_other_parts(when, "matched", "condition", "then")
            then, matched = when.args["then"], when.args.get("matched")
            if not matched:
                # A new row has only the source's columns.
                expressions = self.expressions(own := self.scope())
                own.add(scope.tables[1])
            if isinstance(then, exp.Update) and then.expressions and not then.find(exp.Star):
                action = f"update set {self._assignments(then.expressions, scope)}"
            elif isinstance(then, exp.Insert) and isinstance(then.this, exp.Tuple) and then.expression:
                names = self.translation.target.column_list(
                    self._own_column(scope.tables[0], it) for it in then.this.expressions
                )
                values = ", ".join(expressions.value(item).sql for item in then.expression.expressions)
                action = f"insert ({names}) values ({values})"
            elif then.name.upper() == "DELETE":
                action = "delete"
            else:
                raise UntranslatableError("a MERGE must list the columns that it sets")
            only = f" and {expressions.condition(test).sql}" if (test := when.args.get("condition")) else ""
            lines.append(f"when {'matched' if matched else 'not matched'}{only} then {action}")
            expressions = self.expressions(scope)
        return "\n".join(lines)

    def _respelled(self, node: exp.Expr) -> str:
        translation, target = self.translation, self.translation.target
        if node.args.get("kind") == "SCHEMA" and isinstance(node, exp.Create):
            table = node.this
            schema = Relation(
                table.catalog or self._default.database, table.db, "", (True, table.args["db"].quoted, True)
            )
            return target.create_schema(schema) or "select 1"
        expressions = self.expressions(self.scope())
        for type in list(node.find_all(exp.DataType)):
            if not type.find_ancestor(exp.DataType):
                spelled = translation.writer.declaration(expressions.type_of(type))
                type.replace(exp.DataType(this=exp.DType.USERDEFINED, kind=spelled))
        for table in list(node.find_all(exp.Table)):
            if table.name:
                table.replace(exp.Table(this=exp.Var(this=target.render(self.relation(table)))))
        try:
            return node.sql(target.sqlglot_name, unsupported_level=sqlglot.ErrorLevel.RAISE)
        except sqlglot.UnsupportedError as error:
            raise UntranslatableError(str(error)) from None
