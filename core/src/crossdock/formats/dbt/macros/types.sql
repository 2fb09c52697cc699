{% macro default__type_string() %}{{ return(api.Column.translate_type('string')) }}{% endmacro %}
{% macro default__type_timestamp() %}{{ return(api.Column.translate_type('timestamp')) }}{% endmacro %}
{% macro default__type_float() %}{{ return(api.Column.translate_type('float')) }}{% endmacro %}
{% macro default__type_bigint() %}{{ return(api.Column.translate_type('bigint')) }}{% endmacro %}
{% macro default__type_int() %}{{ return(api.Column.translate_type('integer')) }}{% endmacro %}
{% macro default__type_boolean() %}{{ return(api.Column.translate_type('boolean')) }}{% endmacro %}
{% macro default__type_numeric() %}numeric(28,6){% endmacro %}

{# Gives NULL for a bad value only where the warehouse has such a cast. #}
{% macro default__safe_cast(field, type) %}{{ dbt.cast(field, type) }}{% endmacro %}

{% macro default__cast_bool_to_text(field) %}{{ dbt.cast(field, dbt.type_string()) }}{% endmacro %}
