{# DATETIME is the one type that takes every date part. #}
{% macro bigquery__dateadd(datepart, interval, from_date_or_timestamp) -%}
datetime_add({{ dbt.cast(from_date_or_timestamp, 'datetime') }}, interval ({{ interval }}) {{ datepart }})
{%- endmacro %}

{% macro bigquery__datediff(first_date, second_date, datepart) -%}
datetime_diff({{ dbt.cast(second_date, 'datetime') }}, {{ dbt.cast(first_date, 'datetime') }}, {{ datepart }})
{%- endmacro %}

{% macro bigquery__date_trunc(datepart, date) %}timestamp_trunc({{ dbt.cast(date, 'timestamp') }}, {{ datepart }}){% endmacro %}

{# As written: the dialect's own cast drops a type's size, which here would skip a rounding unnoticed. #}
{% macro bigquery__cast(field, type) %}cast({{ field }} as {{ type }}){% endmacro %}

{% macro bigquery__safe_cast(field, type) %}safe_cast({{ field }} as {{ type }}){% endmacro %}

{% macro bigquery__type_numeric() %}numeric{% endmacro %}

{# Triple quotes let the value span lines. #}
{% macro bigquery__string_literal(value) %}'''{{ value }}'''{% endmacro %}

{% macro bigquery__position(substring_text, string_text) %}strpos({{ string_text }}, {{ substring_text }}){% endmacro %}

{% macro bigquery__split_part(string_text, delimiter_text, part_number) -%}
{%- set parts = 'split(' ~ string_text ~ ', ' ~ delimiter_text ~ ')' -%}
{%- if part_number | int < 0 -%}
array_reverse({{ parts }})[safe_ordinal({{ part_number | int | abs }})]
{%- else -%}
{{ parts }}[safe_ordinal({{ part_number }})]
{%- endif -%}
{%- endmacro %}

{% macro bigquery__except() %}except distinct{% endmacro %}

{% macro bigquery__intersect() %}intersect distinct{% endmacro %}

{% macro bigquery__bool_or(expression) %}logical_or({{ expression }}){% endmacro %}

{% macro bigquery__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }}{{ ' limit ' ~ limit_num if limit_num }})
{%- endmacro %}

{% macro bigquery__array_construct(inputs, data_type) -%}
{{ 'array<' ~ data_type ~ '>' if not inputs }}[{{ inputs | join(', ') }}]
{%- endmacro %}

{% macro bigquery__array_append(array, new_element) %}array_concat({{ array }}, [{{ new_element }}]){% endmacro %}

{% macro bigquery__array_concat(array_1, array_2) %}array_concat({{ array_1 }}, {{ array_2 }}){% endmacro %}

{% macro bigquery__generate_series(upper_bound) -%}
select generated_number from unnest(generate_array(1, {{ upper_bound }})) as generated_number
{%- endmacro %}
