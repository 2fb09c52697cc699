{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) -%}
{%- set step = '3 month' if datepart | lower == 'quarter' else '1 ' ~ datepart -%}
({{ from_date_or_timestamp }} + interval '{{ step }}' * ({{ interval }}))
{%- endmacro %}

{# Counts the boundaries crossed: number each side's period, and subtract. Weeks start on Sunday. #}
{% macro postgres__datediff(first_date, second_date, datepart) -%}
{%- set part = datepart | lower -%}
{%- set per_year = {'year': 1, 'quarter': 4, 'month': 12} -%}
{%- set per_second = {'hour': '/ 3600', 'minute': '/ 60', 'second': '', 'millisecond': '* 1000', 'microsecond': '* 1000000'} -%}
{%- macro number(moment) -%}
    {%- set day = dbt.cast(moment, 'date') -%}
    {%- if part in per_year -%}
        date_part('year', {{ day }}) * {{ per_year[part] }}{{ " + date_part('%s', %s)" | format(part, day) if part != 'year' }}
    {%- elif part == 'week' -%}
        ({{ day }} - cast(date_part('dow', {{ day }}) as integer) - date '2000-01-02') / 7
    {%- elif part == 'day' -%}
        {{ day }}
    {%- elif part in per_second -%}
        cast(floor(extract(epoch from {{ dbt.cast(moment, 'timestamp') }}) {{ per_second[part] }}) as float8)
    {%- else -%}
        {{ exceptions.raise_compiler_error("datediff does not know the date part '" ~ datepart ~ "'") }}
    {%- endif -%}
{%- endmacro -%}
(({{ number(second_date) }}) - ({{ number(first_date) }}))
{%- endmacro %}

{% macro postgres__current_timestamp_in_utc_backcompat() %}timezone('UTC', now()){% endmacro %}

{# any_value only came with Postgres 16. #}
{% macro postgres__any_value(expression) %}min({{ expression }}){% endmacro %}

{% macro postgres__generate_series(upper_bound) -%}
select generated_number from generate_series(1, {{ upper_bound }}) numbers(generated_number)
{%- endmacro %}

{% macro postgres__snapshot_get_time() %}cast({{ current_timestamp() }} as timestamp){% endmacro %}
