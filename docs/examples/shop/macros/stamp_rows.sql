{# The time is stored in the rows, so they age until the next load. #}
{% macro stamp_rows() %}
    {{ adapter.dispatch('stamp_rows')() }}
{% endmacro %}

{% macro default__stamp_rows() %}
    update {{ this }} set loaded_at = {{ current_timestamp() }} where true
{% endmacro %}

{# Parquet has no update, and a table cannot be overwritten from itself, so the rows go through a copy. #}
{% macro spark__stamp_rows() %}
    {% set copy = make_intermediate_relation(this) %}
    {% do run_query('create table ' ~ copy ~ ' as select * except (loaded_at) from ' ~ this) %}
    {% do run_query('insert overwrite ' ~ this ~ ' select *, ' ~ current_timestamp() ~ ' from ' ~ copy) %}
    drop table {{ copy }}
{% endmacro %}
