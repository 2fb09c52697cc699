{# `alter column` can only widen a number, so the table is written again. #}
{% macro bigquery__alter_column_type(relation, column_name, new_column_type) %}
{%- set name = adapter.quote(column_name) -%}
{%- set query = 'select * replace (' ~ dbt.cast(name, new_column_type) ~ ' as ' ~ name ~ ') from ' ~ relation -%}
{%- do run_query(create_table_as(false, relation, query)) -%}
{% endmacro %}
