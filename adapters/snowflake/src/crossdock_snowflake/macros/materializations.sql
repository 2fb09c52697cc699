{# What a project's own materialisation expects to find on Snowflake. #}

{# The connection already sends the model's `query_tag` with each statement, so there is nothing to set or restore. #}
{% macro set_query_tag() %}{{ return(none) }}{% endmacro %}

{% macro unset_query_tag(original_query_tag) %}{{ return('') }}{% endmacro %}

{% macro snowflake_dml_explicit_transaction(dml) %}{{ return('begin;\n' ~ dml ~ '\n;\ncommit;') }}{% endmacro %}
