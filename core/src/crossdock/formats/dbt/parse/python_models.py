"""A Python model is never run, but it keeps its place in the graph. Its code is only read."""

import ast

from crossdock.errors import ProjectError
from crossdock.formats.dbt.context.parsing import Capture
from crossdock.formats.dbt.references import Ref


def read_python_model(code: str, file: str) -> Capture:
    capture = Capture(configs=[{"materialized": "table"}])
    try:
        for call in ast.walk(ast.parse(code)):
            if not isinstance(call, ast.Call) or (name := ast.unparse(call.func)) not in (
                "dbt.ref",
                "dbt.source",
                "dbt.config",
            ):
                continue
            args = [ast.literal_eval(argument) for argument in call.args]
            kwargs = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
            if name == "dbt.config":
                capture.configs.append(kwargs)
            elif name == "dbt.source":
                capture.sources.append((args[0], args[1]))
            else:
                capture.refs.append(
                    Ref(args[-1], args[0] if len(args) > 1 else None, kwargs.get("version", kwargs.get("v")))
                )
    except SyntaxError as error:
        raise ProjectError(f"invalid Python: {error.msg}", file=file, line=error.lineno) from None
    except (ValueError, IndexError):
        raise ProjectError("dbt.ref, dbt.source and dbt.config take only literal values", file=file) from None
    return capture
