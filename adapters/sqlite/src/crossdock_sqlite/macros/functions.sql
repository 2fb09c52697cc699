{% macro sqlite__type_numeric() %}real{% endmacro %}

{% macro sqlite__position(substring_text, string_text) %}instr({{ string_text }}, {{ substring_text }}){% endmacro %}

{% macro sqlite__right(string_text, length_expression) -%}
substr({{ string_text }}, max(length({{ string_text }}) - ({{ length_expression }}), 0) + 1)
{%- endmacro %}

{# JSON arrays are the only way to split. #}
{% macro sqlite__split_part(string_text, delimiter_text, part_number) -%}
{%- set quoted_delimiter = 'substr(json_quote(%s), 2, length(json_quote(%s)) - 2)' | format(delimiter_text, delimiter_text) -%}
json_extract(
    '[' || replace(json_quote({{ string_text }}), {{ quoted_delimiter }}, '","') || ']',
    '$[' || case when {{ part_number }} < 0 then '#' || ({{ part_number }}) else {{ part_number }} - 1 end || ']'
)
{%- endmacro %}

{% macro sqlite__cast_bool_to_text(field) %}case when {{ field }} then 'true' when not ({{ field }}) then 'false' end{% endmacro %}

{% macro sqlite__equals(expr1, expr2) %}(({{ expr1 }}) is ({{ expr2 }})){% endmacro %}

{% macro sqlite__any_value(expression) %}min({{ expression }}){% endmacro %}

{% macro sqlite__bool_or(expression) %}max({{ expression }}){% endmacro %}

{# An order inside an aggregate needs SQLite 3.44. #}
{% macro sqlite__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
{%- if limit_num %}{{ exceptions.raise_compiler_error('SQLite has no arrays, which listagg needs for limit_num') }}{% endif -%}
group_concat({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
{%- endmacro %}

{% macro sqlite__date_trunc(datepart, date) -%}
{%- set modifiers = {
    'year': "'start of year'",
    'quarter': "'start of month', (-((strftime('%m', " ~ date ~ ") - 1) % 3)) || ' months'",
    'month': "'start of month'",
    'week': "'start of day', '-6 days', 'weekday 1'",
    'day': "'start of day'",
} -%}
{%- set formats = {'hour': '%H:00:00', 'minute': '%H:%M:00', 'second': '%H:%M:%S'} -%}
{%- set part = datepart | lower -%}
{%- if part in formats -%}
strftime('%Y-%m-%d {{ formats[part] }}', {{ date }})
{%- else -%}
datetime({{ date }}, {{ modifiers.get(part) or exceptions.raise_compiler_error('SQLite cannot truncate to a ' ~ part) }})
{%- endif -%}
{%- endmacro %}

{% macro sqlite__dateadd(datepart, interval, from_date_or_timestamp) -%}
{%- set part, start = datepart | lower, from_date_or_timestamp -%}
{%- set months = {'year': 12, 'quarter': 3, 'month': 1}.get(part) -%}
{%- set seconds = {'week': 604800, 'day': 86400, 'hour': 3600, 'minute': 60, 'second': 1}.get(part) -%}
{%- if months -%}
{#- SQLite runs on into the next month where other warehouses stop at the last day. -#}
min(
    datetime({{ start }}, (({{ interval }}) * {{ months }}) || ' months'),
    date({{ start }}, 'start of month', (({{ interval }}) * {{ months }} + 1) || ' months', '-1 day') || ' ' || time({{ start }})
)
{%- else -%}
datetime({{ start }}, (({{ interval }}) * {{ seconds or exceptions.raise_compiler_error('SQLite cannot add a ' ~ part) }}) || ' seconds')
{%- endif -%}
{%- endmacro %}

{% macro sqlite__datediff(first_date, second_date, datepart) -%}
{%- set part = datepart | lower -%}
{%- set months = {'year': 12, 'quarter': 3, 'month': 1}.get(part) -%}
{%- set seconds = {'week': 604800, 'day': 86400, 'hour': 3600, 'minute': 60, 'second': 1}.get(part) -%}
{%- macro number(moment) -%}
    {%- if months -%}
        (strftime('%Y', {{ moment }}) * 12 + strftime('%m', {{ moment }}) - 1) / {{ months }}
    {%- else -%}
        {#- Counted from a Sunday before year 1, so that division always rounds down. -#}
        (strftime('%s', {{ moment }}) + 62167737600) / {{ seconds or exceptions.raise_compiler_error('SQLite cannot count a ' ~ part) }}
    {%- endif -%}
{%- endmacro -%}
({{ number(second_date) }} - {{ number(first_date) }})
{%- endmacro %}

{% macro sqlite__last_day(date, datepart) %}date({{ dbt.default_last_day(date, datepart) }}){% endmacro %}
