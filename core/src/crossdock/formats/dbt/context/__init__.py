"""What templates can see: the names of dbt's Jinja context."""
