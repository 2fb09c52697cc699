{# The time is stored in the rows, so they age until the next load. #}
{% macro stamp_rows() %}
    {{ adapter.dispatch('stamp_rows')() }}
{% endmacro %}

{% macro default__stamp_rows() %}
    update {{ this }} set loaded_at = {{ current_timestamp() }} where true
{% endmacro %}
