from crossdock.adapter import Connection, Replacement, Rows, Steps


class SQLiteSteps(Steps):
    def replace(self, connection: Connection, change: Replacement, sql: str) -> Rows:
        """SQLite accepts a view whose query is wrong, so read from it before the old one is let go."""
        with connection.transaction():
            rows = super().replace(connection, change, sql)
            connection.execute(f"select * from {connection.dialect.render(change.target)} limit 0")
        return rows
