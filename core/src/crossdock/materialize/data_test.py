"""A data test: a query whose rows are the failures."""

from crossdock.adapter import ProjectError, RelationKind
from crossdock.materialize.build import Build, Outcome
from crossdock.project.sql_text import limited
from crossdock.project.status import Status

_ANY_FAILURE = "!= 0"


def run_test(build: Build) -> Outcome:
    config = build.config
    failing = build.query()
    if config.get("limit") is not None:
        failing = limited(failing, config["limit"])
    if build.node.output:
        kind = RelationKind.VIEW if config.get("store_failures_as") == "view" else RelationKind.TABLE
        build.replace(kind, failing)
        failing = f"select * from {build.dialect.render(build.relation)}"
    measure = config.get("fail_calc") or "count(*)"
    if measure != "count(*)":
        measure = build.rewriter.expression(measure, {"": failing})
    warn_if, error_if = (config.get(key) or _ANY_FAILURE for key in ("warn_if", "error_if"))
    # Planning is most of a small test's cost, so the usual thresholds are judged here, not in SQL.
    custom = (warn_if, error_if) != (_ANY_FAILURE, _ANY_FAILURE)
    verdicts = f", {measure} {warn_if} as warns, {measure} {error_if} as errs" if custom else ""
    rows = build.connection.execute(f"select {measure} as failures{verdicts} from (\n{failing}\n) crossdock_test").rows
    if len(rows) != 1:
        raise ProjectError(f"fail_calc gave {len(rows)} rows, not one", fix="Use an aggregate, such as count(*).")
    failures = rows[0][0] or 0
    warns, errs = rows[0][1:] if custom else (failures != 0, failures != 0)
    found = f"Got {failures} result{'' if failures == 1 else 's'}"
    if errs and str(config.get("severity", "error")).lower() == "error":
        return Outcome(f"{found}, configured to fail if {error_if}", Status.FAIL, int(failures))
    if warns:
        return Outcome(f"{found}, configured to warn if {warn_if}", Status.WARN, int(failures))
    return Outcome("", Status.PASS, int(failures))
