{% macro snowflake__bool_or(expression) %}boolor_agg({{ expression }}){% endmacro %}

{% macro snowflake__array_construct(inputs, data_type) %}array_construct({{ inputs | join(', ') }}){% endmacro %}

{% macro snowflake__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
{%- set ordered = ' within group (' ~ order_by_clause ~ ')' if order_by_clause else '' -%}
{%- if limit_num -%}
array_to_string(array_slice(array_agg({{ measure }}){{ ordered }}, 0, {{ limit_num }}), {{ delimiter_text }})
{%- else -%}
listagg({{ measure }}, {{ delimiter_text }}){{ ordered }}
{%- endif -%}
{%- endmacro %}

{# try_cast reads only text, and makes neither shapes nor semi-structured values. #}
{% macro snowflake__safe_cast(field, type) -%}
{%- set wanted = type | lower -%}
{%- if wanted in ('geography', 'geometry') -%}
try_to_{{ wanted }}({{ field }})
{%- elif wanted in ('variant', 'object', 'array') -%}
{{ dbt.cast(field, type) }}
{%- else -%}
try_cast({{ "'%s'" | format(field) if field is number else field }} as {{ type }})
{%- endif -%}
{%- endmacro %}

{% macro snowflake__current_timestamp_in_utc_backcompat() %}{{ dbt.cast(current_timestamp(), dbt.type_timestamp()) }}{% endmacro %}

{# UTC with no zone, as the snapshot tables that dbt made hold it. #}
{% macro snowflake__snapshot_get_time() %}{{ dbt.cast(current_timestamp(), 'timestamp_ntz') }}{% endmacro %}
