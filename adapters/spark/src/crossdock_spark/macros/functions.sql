{% macro spark__dateadd(datepart, interval, from_date_or_timestamp) -%}
timestampadd({{ datepart }}, cast({{ interval }} as bigint), {{ from_date_or_timestamp }})
{%- endmacro %}

{# Counts the boundaries crossed, where timestampdiff alone counts whole periods. Weeks start on Sunday. #}
{% macro spark__datediff(first_date, second_date, datepart) -%}
{%- set part = datepart | lower -%}
{%- if part == 'day' -%}
datediff(to_date({{ second_date }}), to_date({{ first_date }}))
{%- elif part == 'week' -%}
(datediff(next_day({{ second_date }}, 'Sunday'), next_day({{ first_date }}, 'Sunday')) div 7)
{%- elif part in ('month', 'quarter', 'year') -%}
timestampdiff({{ part }}, date_trunc('{{ part }}', {{ first_date }}), date_trunc('{{ part }}', {{ second_date }}))
{%- else -%}
{#- Elapsed time: timestampdiff reads the wall clock, which jumps for daylight saving. -#}
{%- set micros = {'hour': 3600000000, 'minute': 60000000, 'second': 1000000, 'millisecond': 1000, 'microsecond': 1} -%}
{%- if part not in micros %}{{ exceptions.raise_compiler_error("datediff has no datepart '" ~ datepart ~ "'") }}{% endif -%}
((unix_micros(date_trunc('{{ part }}', {{ second_date }})) - unix_micros(date_trunc('{{ part }}', {{ first_date }}))) div {{ micros[part] }})
{%- endif -%}
{%- endmacro %}

{# Unlike Spark's own split_part, this gives NULL for a part that is not there, as dbt does on Spark. #}
{% macro spark__split_part(string_text, delimiter_text, part_number) -%}
try_element_at(split({{ string_text }}, concat('\\Q', {{ delimiter_text }}, '\\E')), {{ part_number }})
{%- endmacro %}

{% macro spark__safe_cast(field, type) %}try_cast({{ field }} as {{ type }}){% endmacro %}

{# Only Spark's listagg takes an order, and it has no limit, so its result is split again at a NUL. #}
{% macro spark__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
{%- set items -%}
{%- if order_by_clause -%}
split(listagg({{ measure }}, chr(0)) within group ({{ order_by_clause }}), chr(0))
{%- else -%}
collect_list({{ measure }})
{%- endif -%}
{%- endset -%}
array_join({{ 'slice(' ~ items ~ ', 1, ' ~ limit_num ~ ')' if limit_num else items }}, {{ delimiter_text }})
{%- endmacro %}

{% macro spark__array_construct(inputs, data_type) -%}
{{ 'array(' ~ inputs | join(', ') ~ ')' if inputs else dbt.cast('array()', 'array<' ~ data_type ~ '>') }}
{%- endmacro %}

{% macro spark__array_concat(array_1, array_2) %}concat({{ array_1 }}, {{ array_2 }}){% endmacro %}
