"""A mock BigQuery that has Google's own analyser check each statement's syntax, names and types.

It keeps tables' columns, kinds and layouts, and no rows.
"""

import re
from functools import cache

from zetasql import types as z
from zetasql.core.exceptions import ZetaSQLError
from zetasql.core.local_service import ZetaSqlLocalService

from tests.engines.bigquery_mock import PROJECT, Service, ServiceError

_API_TYPES = {"INT64": "INTEGER", "DOUBLE": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}
_KINDS = {
    z.ResolvedCreateTableStmt: "TABLE",
    z.ResolvedCreateTableAsSelectStmt: "TABLE",
    z.ResolvedCreateViewStmt: "VIEW",
    z.ResolvedCreateMaterializedViewStmt: "MATERIALIZED_VIEW",
}
# The analyser takes one statement at a time, and knows nothing of variables.
_DECLARE = re.compile(r"declare (\w+) (\w+)(?: default (.*))?;\n")


@cache
def _language():
    language = z.LanguageOptions.maximum_features()
    language.product_mode = z.ProductMode.PRODUCT_EXTERNAL
    # Features that BigQuery lacks, and that would let our statements pass.
    lacking = ("IMPLICIT_COERCION_STRING_LITERAL_TO_BYTES", "CHECK_CONSTRAINT")
    language.enabled_language_features = [
        feature
        for feature in language.enabled_language_features
        if not z.LanguageFeature(feature).name.endswith(lacking)
    ]
    language.reserved_keywords = ["QUALIFY"]
    return language


def _field(name, kind):
    if kind.type_kind == z.TypeKind.TYPE_ARRAY:
        return _field(name, kind.array_type.element_type) | {"mode": "REPEATED"}
    spelled = z.TypeKind(kind.type_kind).name.removeprefix("TYPE_")
    parts = [_field(part.field_name, part.field_type) for part in kind.struct_type.field] if kind.struct_type else []
    return {"name": name, "type": _API_TYPES.get(spelled, spelled), "fields": parts}


def _type(field):
    spelled = {api: own for own, api in _API_TYPES.items()}.get(field["type"], field["type"])
    parts = [z.StructField(field_name=part["name"], field_type=_type(part)) for part in field.get("fields", ())]
    kind = z.Type(type_kind=z.TypeKind[f"TYPE_{spelled}"], struct_type=z.StructType(field=parts) if parts else None)
    if field.get("mode") == "REPEATED":
        return z.Type(type_kind=z.TypeKind.TYPE_ARRAY, array_type=z.ArrayType(element_type=kind))
    return kind


def _layout(sql):
    head, layout = re.split(r" options \(| as \(\n", sql)[0], {}
    if found := re.search(r"partition by range_bucket\((\w+), generate_array\((\d+), (\d+), (\d+)", head):
        bounds = dict(zip(("start", "end", "interval"), found.groups()[1:], strict=True))
        layout["rangePartitioning"] = {"field": found[1], "range": bounds}
    elif found := re.search(r"partition by (?:\w+_trunc\()?(\w+)(?:, (\w+)\))?", head):
        layout["timePartitioning"] = {"field": found[1], "type": (found[2] or "day").upper()}
    if found := re.search(r"cluster by (.*)", head):
        layout["clustering"] = {"fields": found[1].split(", ")}
    return layout


class AnalysingService(Service):
    def __init__(self):
        super().__init__()
        self._zetasql = ZetaSqlLocalService.get_instance()
        self._options = z.AnalyzerOptions(language_options=_language())
        self._variables = []

    def _catalog(self):
        def table(name, resource):
            fields = resource["schema"]["fields"]
            columns = [
                z.SimpleColumn(name=field["name"], type=_type(field), is_writable_column=True) for field in fields
            ]
            return z.SimpleTable(name=name, column=columns)

        datasets = [
            z.SimpleCatalog(name=dataset, table=[table(*item) for item in tables.items()])
            for dataset, tables in self.datasets.items()
        ]
        return z.SimpleCatalog(
            name="root",
            catalog=[z.SimpleCatalog(name=PROJECT, catalog=datasets)],
            constant=self._variables,
            builtin_function_options=z.ZetaSQLBuiltinFunctionOptions(language_options=_language()),
        )

    def is_true(self, condition, source):
        """By zetasql's reference implementation."""
        result = self._zetasql.evaluate_query(
            sql=f"select {condition} from ({source})", options=self._options, simple_catalog=self._catalog()
        )
        return result.content.table_data.row[0].cell[0].bool_value

    def _statements(self, script):
        position = 0
        while script.encode()[position:].strip():
            reply = self._zetasql.analyze(
                options=self._options,
                simple_catalog=self._catalog(),
                parse_resume_location=z.ParseResumeLocation(input=script, byte_position=position, allow_resume=True),
            )
            yield reply.resolved_statement, script.encode()[position : reply.resume_byte_position].decode()
            position = reply.resume_byte_position

    def run(self, sql):
        self._variables, fields, script = [], [], sql
        try:
            while declared := _DECLARE.match(script):
                name, kind, default = declared.groups()
                ((query, _),) = self._statements(f"select if(true, cast(null as {kind}), {default or 'null'})")
                kind = query.output_column_list[0].column.type
                self._variables.append(z.SimpleConstant(name_path=[name], type=kind, value=z.Value()))
                script = script[declared.end() :]
            for statement, text in self._statements(script):
                # The analyser allows this, and BigQuery does not.
                if re.search(r"cast\([^()]* as \w+\(\d", text):
                    raise ServiceError(400, "invalidQuery", "Parameterized types are not allowed in CAST expressions")
                fields = self._apply(statement, text)
        except ZetaSQLError as error:
            raise ServiceError(400, "invalidQuery", f"{error}\n{sql}") from None
        return fields, self._rows(sql)

    def statement_type(self, sql):
        return "SCRIPT" if ";\n" in sql else sql.split()[0].upper() if sql else None

    def _rows(self, sql):
        if "as failures" in sql:
            return [[0]]
        return [] if "having count(*) > 1" in sql else self.rows

    def _apply(self, statement, text):
        if isinstance(statement, z.ResolvedQueryStmt):
            return [_field(output.name, output.column.type) for output in statement.output_column_list]
        _, dataset, name = [*getattr(statement, "name_path", ()), None, None, None][:3]
        if isinstance(statement, z.ResolvedCreateSchemaStmt):
            self.datasets.setdefault(dataset, {})
        elif type(statement) in _KINDS:
            self._create(statement, dataset, name, text)
        elif isinstance(statement, z.ResolvedDropStmt | z.ResolvedDropMaterializedViewStmt):
            self.datasets.get(dataset, {}).pop(name, None) if name else self.datasets.pop(dataset, None)
        elif isinstance(statement, z.ResolvedAlterTableStmt):
            for action in statement.alter_action_list:
                self._alter(action, dataset, name)
        return []

    def _create(self, statement, dataset, name, text):
        kind, layout = _KINDS[type(statement)], _layout(text)
        keys = {"primaryKey": {"columns": ["any"]}} if getattr(statement, "primary_key", None) else None
        if source := getattr(statement, "copy_from", None):
            copied = self.table(dataset, source.table.name)
            fields, layout, keys = copied["schema"]["fields"], copied["layout"], copied["tableConstraints"]
        elif kind == "TABLE":
            fields = [_field(column.name, column.type) for column in statement.column_definition_list]
        else:
            fields = [_field(output.name, output.column.type) for output in statement.output_column_list]
        old = self.tables(dataset).get(name)
        if old and ("create or replace" not in text or (old["type"], old["layout"]) != (kind, layout)):
            raise ServiceError(400, "invalid", f"Cannot replace {name} with another kind or layout")
        self.add_table(
            dataset, name, type=kind, schema={"fields": fields}, layout=layout, tableConstraints=keys, **layout
        )

    def _alter(self, action, dataset, name):
        table = self.table(dataset, name)
        fields = table["schema"]["fields"]
        if isinstance(action, z.ResolvedRenameToAction):
            (new_name,) = action.new_path
            if new_name in self.tables(dataset):
                raise ServiceError(409, "duplicate")
            if table["type"] != "TABLE" or table["tableConstraints"]:
                raise ServiceError(400, "invalid", f"Cannot rename {name}")
            self.add_table(dataset, new_name, **self.tables(dataset).pop(name))
        elif isinstance(action, z.ResolvedDropPrimaryKeyAction):
            table["tableConstraints"] = None
        elif isinstance(action, z.ResolvedAddColumnAction):
            fields.append(_field(action.column_definition.name, action.column_definition.type))
        else:
            fields[:] = [field for field in fields if field["name"] != action.name]
