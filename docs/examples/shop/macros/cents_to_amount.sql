{% macro cents_to_amount(column) -%}
    cast(round({{ column }} / 100.0, 2) as {{ dbt.type_numeric() }})
{%- endmacro %}
