{% macro default__test_not_null(model, column_name) -%}
select {{ '*' if should_store_failures() else column_name }} from {{ model }} where {{ column_name }} is null
{%- endmacro %}

{% macro default__test_unique(model, column_name) -%}
select {{ column_name }} as unique_field, count(*) as n_records
from {{ model }}
where {{ column_name }} is not null
group by {{ column_name }}
having count(*) > 1
{%- endmacro %}

{% macro default__test_accepted_values(model, column_name, values, quote=true) -%}
{#- Projects double their own quotes in these values, so none is escaped here. -#}
{%- set mark = "'" if quote else "" -%}
select {{ column_name }} as value_field, count(*) as n_records
from {{ model }}
where ({{ column_name }}) not in ({{ mark }}{{ values | join(mark ~ ", " ~ mark) }}{{ mark }})
group by {{ column_name }}
{%- endmacro %}

{% macro default__test_relationships(model, column_name, to, field) -%}
select referring.from_field
from (select {{ column_name }} as from_field from {{ model }}) referring
left join (select {{ field }} as to_field from {{ to }}) referred on referred.to_field = referring.from_field
where referring.from_field is not null and referred.to_field is null
{%- endmacro %}
