"""The files in `target/`, in dbt's schemas. Their readers reject unknown fields, so none is added."""
