"""Running dbt Core, the oracle for behaviour."""

# Without these, dbt sends telemetry.
DBT_ENVIRONMENT = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
