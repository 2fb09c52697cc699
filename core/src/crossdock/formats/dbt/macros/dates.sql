{% macro default__dateadd(datepart, interval, from_date_or_timestamp) -%}
dateadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }})
{%- endmacro %}

{% macro default__datediff(first_date, second_date, datepart) -%}
datediff({{ datepart }}, {{ first_date }}, {{ second_date }})
{%- endmacro %}

{% macro default__date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}

{% macro default__last_day(date, datepart) %}{{ dbt.default_last_day(date, datepart) }}{% endmacro %}

{% macro default_last_day(date, datepart) -%}
{%- set next_period = dbt.dateadd(datepart, 1, dbt.date_trunc(datepart, date)) -%}
{{ dbt.cast(dbt.dateadd('day', -1, next_period), 'date') }}
{%- endmacro %}

{% macro default__date(year, month, day) -%}
{{ dbt.cast("'%04d-%02d-%02d'" | format(year | int, month | int, day | int), 'date') }}
{%- endmacro %}

{% macro default__current_timestamp_backcompat() %}{{ dbt.cast('current_timestamp', dbt.type_timestamp()) }}{% endmacro %}

{% macro default__current_timestamp_in_utc_backcompat() %}{{ dbt.current_timestamp_backcompat() }}{% endmacro %}

{% macro default__get_intervals_between(start_date, end_date, datepart) %}
{{ return(run_query('select ' ~ dbt.datediff(start_date, end_date, datepart))[0][0] | int if execute else 1) }}
{% endmacro %}

{# From start_date up to, and not including, end_date. #}
{% macro default__date_spine(datepart, start_date, end_date) -%}
{%- set periods = dbt.get_intervals_between(start_date, end_date, datepart) -%}
select * from (
    select {{ dbt.dateadd(datepart, '(generated_number - 1)', start_date) }} as date_{{ datepart }}
    from ({{ dbt.generate_series([periods, 1] | max) }}) numbers
    where generated_number <= {{ periods }}
) spine
where date_{{ datepart }} <= {{ end_date }}
{%- endmacro %}

{% macro py_current_timestring() %}{{ return(modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f')) }}{% endmacro %}

{% macro default__snapshot_get_time() %}{{ current_timestamp() }}{% endmacro %}
