"""Running a script of several statements."""

from crossdock.adapter import Transactions
from crossdock.project.nodes import Node
from crossdock.project.sql_text import is_blank, split_statements
from crossdock.run.state import Run


def run_script(run: Run, node: Node, script: str) -> None:
    """Sent whole, so that it stays one unit, except where the engine has no such unit and takes single statements."""
    if run.sessions[node.connection].dialect.capabilities.transactions is Transactions.NONE:
        for statement in split_statements(script, run.author(node).dialect.backslash_escapes):
            run.execute(statement, node)
    elif not is_blank(script):
        run.execute(script, node)
