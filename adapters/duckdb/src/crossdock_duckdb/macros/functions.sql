{% macro duckdb__dateadd(datepart, interval, from_date_or_timestamp) -%}
({{ from_date_or_timestamp }} + interval '1 {{ datepart }}' * cast({{ interval }} as bigint))
{%- endmacro %}

{% macro duckdb__datediff(first_date, second_date, datepart) -%}
{%- set first, second = dbt.cast(first_date, 'timestamp'), dbt.cast(second_date, 'timestamp') -%}
{%- if datepart | lower == 'week' -%}
{#- Counts the Sundays crossed. DuckDB's own counts whole spans of seven days. -#}
((date_diff('day', {{ first }}, {{ second }}) + dayofweek({{ first }}) - dayofweek({{ second }})) // 7)
{%- else -%}
date_diff('{{ datepart }}', {{ first }}, {{ second }})
{%- endif -%}
{%- endmacro %}

{% macro duckdb__date(year, month, day) %}make_date({{ year }}, {{ month }}, {{ day }}){% endmacro %}

{% macro duckdb__current_timestamp_in_utc_backcompat() %}timezone('UTC', now()){% endmacro %}

{% macro duckdb__safe_cast(field, type) %}try_cast({{ field }} as {{ type }}){% endmacro %}

{% macro duckdb__split_part(string_text, delimiter_text, part_number) -%}
list_extract(string_split({{ string_text }}, {{ delimiter_text }}), {{ part_number }})
{%- endmacro %}

{% macro duckdb__generate_series(upper_bound) -%}
select generated_number from generate_series(1, {{ upper_bound }}) numbers(generated_number)
{%- endmacro %}

{% macro duckdb__snapshot_get_time() %}cast({{ current_timestamp() }} as timestamp){% endmacro %}
