from crossdock.adapter import Capabilities, Dialect, Feature, NameCase, Transactions


class DuckDBDialect(Dialect):
    display_name = "DuckDB"
    sqlglot_name = "duckdb"
    capabilities = Capabilities(
        name_case=NameCase.IGNORED,
        transactions=Transactions.DDL,
        features=frozenset(
            {
                Feature.REPLACE_TABLE,
                Feature.REPLACE_VIEW,
                Feature.RENAME_VIEW,
                Feature.ROW_CHANGES,
                Feature.MERGE,
                Feature.EXACT_DECIMALS,
                Feature.TYPED_TIMESTAMPS,
                Feature.COMMENTS,
                Feature.INDEXES,
            }
        ),
    )
    # `float` is four bytes here, and eight nearly everywhere else.
    type_names = {"real": "float", "double": "double"}
    current_timestamp = "now()"


DIALECT = DuckDBDialect()
