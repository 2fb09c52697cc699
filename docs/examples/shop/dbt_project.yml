name: shop
profile: shop

seeds:
  shop:
    # The seeds stand in for a loader: they fill the source tables, then stamp each row.
    +schema: raw
    +post-hook: "{{ stamp_rows() }}"
    +column_types:
      loaded_at: "{{ {'duckdb': 'timestamptz', 'postgres': 'timestamptz', 'snowflake': 'timestamp_tz'}.get(target.type, 'timestamp') }}"

models:
  shop:
    staging:
      +materialized: view
    marts:
      +materialized: table
