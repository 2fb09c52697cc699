{% macro default__except() %}except{% endmacro %}

{% macro default__intersect() %}intersect{% endmacro %}

{% macro default__equals(expr1, expr2) %}(({{ expr1 }}) is not distinct from ({{ expr2 }})){% endmacro %}

{% macro default__any_value(expression) %}any_value({{ expression }}){% endmacro %}

{% macro default__bool_or(expression) %}bool_or({{ expression }}){% endmacro %}

{% macro listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) -%}
{{ adapter.dispatch('listagg', 'dbt')(measure, delimiter_text, order_by_clause, limit_num) }}
{%- endmacro %}

{% macro default__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
{%- set ordered = order_by_clause or '' -%}
{%- if limit_num -%}
array_to_string((array_agg({{ measure }} {{ ordered }}))[1:{{ limit_num }}], {{ delimiter_text }})
{%- else -%}
string_agg({{ measure }}, {{ delimiter_text }} {{ ordered }})
{%- endif -%}
{%- endmacro %}

{% macro array_construct(inputs=[], data_type=none) -%}
{%- do require_feature('ARRAYS') -%}
{{ adapter.dispatch('array_construct', 'dbt')(inputs, data_type or dbt.type_int()) }}
{%- endmacro %}

{% macro default__array_construct(inputs, data_type) -%}
{{ 'array[' ~ inputs | join(', ') ~ ']' if inputs else dbt.cast('array[]', data_type ~ '[]') }}
{%- endmacro %}

{% macro default__array_append(array, new_element) %}array_append({{ array }}, {{ new_element }}){% endmacro %}

{% macro default__array_concat(array_1, array_2) %}array_cat({{ array_1 }}, {{ array_2 }}){% endmacro %}

{% macro default__get_powers_of_two(upper_bound) %}
{% if upper_bound <= 0 %}{{ exceptions.raise_compiler_error('the upper bound must be above zero') }}{% endif %}
{{ return([((upper_bound | int) - 1).bit_length(), 1] | max) }}
{% endmacro %}

{# The numbers 1 to upper_bound, spelled out one decimal digit at a time so that any warehouse can run it. #}
{% macro default__generate_series(upper_bound) -%}
{%- set places = range((upper_bound | int - 1) | string | length) -%}
select generated_number from (
    select 1{% for place in places %} + d{{ place }}.digit * {{ 10 ** place }}{% endfor %} as generated_number
    from {% for place in places -%}
    ({% for digit in range(10) %}select {{ digit }} as digit{{ ' union all ' if not loop.last }}{% endfor %}) d{{ place }}
    {{ 'cross join ' if not loop.last }}
    {%- endfor %}
) numbers
where generated_number <= {{ upper_bound }}
order by generated_number
{%- endmacro %}
