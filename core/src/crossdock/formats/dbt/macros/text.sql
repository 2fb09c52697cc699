{% macro default__concat(fields) %}{{ fields | join(' || ') }}{% endmacro %}

{% macro default__hash(field) %}{{ md5_of(dbt.cast(field, dbt.type_string())) }}{% endmacro %}

{% macro default__length(expression) %}length({{ expression }}){% endmacro %}

{% macro default__position(substring_text, string_text) %}position({{ substring_text }} in {{ string_text }}){% endmacro %}

{% macro default__replace(field, old_chars, new_chars) %}replace({{ field }}, {{ old_chars }}, {{ new_chars }}){% endmacro %}

{% macro default__right(string_text, length_expression) %}right({{ string_text }}, {{ length_expression }}){% endmacro %}

{% macro default__split_part(string_text, delimiter_text, part_number) -%}
split_part({{ string_text }}, {{ delimiter_text }}, {{ part_number }})
{%- endmacro %}

{# Callers escape the value themselves, with escape_single_quotes. #}
{% macro default__string_literal(value) %}'{{ value }}'{% endmacro %}

{% macro get_quoted_csv(column_names) -%}
{% for name in column_names %}{{ adapter.quote(name) }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}
