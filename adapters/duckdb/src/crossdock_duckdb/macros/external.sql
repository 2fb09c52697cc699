{# Writes the model's rows to a file, and makes the model a view of that file. #}
{% materialization external, adapter='duckdb' %}
    {%- set options = dict(config.get('options') or {}) -%}
    {%- set partitioned = options.get('partition_by') or options.get('per_thread_output') -%}
    {%- set given = render(config.get('location') or '') -%}
    {%- set suffix = given.rpartition('.')[2] | lower -%}
    {%- set format = config.get('format') or options.get('format') or (suffix if suffix in ('csv', 'json') else 'parquet') -%}
    {%- if format not in ('csv', 'json', 'parquet') -%}
        {{ exceptions.raise_compiler_error("an external model's format must be csv, json or parquet") }}
    {%- endif -%}
    {%- set location = given or target.external_root ~ '/' ~ this.identifier ~ ('' if partitioned else '.' ~ format) -%}
    {%- do options.update({'format': format}) -%}
    {%- if config.get('delimiter') %}{% do options.setdefault('delimiter', config.get('delimiter')) %}{% endif -%}

    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {{ run_hooks(pre_hooks) }}
    {#- A table first, so that a failing query never touches the file. -#}
    {%- set rows = make_temp_relation(this) -%}
    {%- do run_query(create_table_as(true, rows, compiled_code)) -%}
    {%- call statement('main') -%}
        copy {{ rows }} to {{ duckdb_value(location) }} (
        {%- for key, value in options.items() -%}
            {{ key }} {{ '(' ~ value.strip('()') ~ ')' if key == 'partition_by' else duckdb_value(value) }}{{ ', ' if not loop.last }}
        {%- endfor -%}
        )
    {%- endcall -%}

    {%- set read_options = {'union_by_name': false} if format == 'parquet' else {'auto_detect': true} -%}
    {%- do read_options.update(config.get(format ~ '_read_options') or {}) -%}
    {%- set view = this.incorporate(type='view') -%}
    {%- do drop_relation_if_exists(load_relation(this)) -%}
    {%- call statement('view') -%}
        create view {{ view }} as select * from read_{{ format }}(
            {{ duckdb_value(location ~ ('/**/*.' ~ format if partitioned else '')) }}
            {%- for key, value in read_options.items() %}, {{ key }} = {{ duckdb_value(value) }}{% endfor -%}
        )
    {%- endcall -%}
    {%- do persist_docs(view, model) -%}
    {{ run_hooks(post_hooks) }}
    {{ adapter.commit() }}
    {{ run_hooks(post_hooks, inside_transaction=false) }}
{% endmaterialization %}

{% macro duckdb_value(value) -%}
{{ "'" ~ dbt.escape_single_quotes(value.strip("'")) ~ "'" if value is string else value }}
{%- endmacro %}

{# Our views of external files are stored in the database, so there is nothing to register. #}
{% macro register_upstream_external_models() -%}
{%- if execute and target.path.startswith(':memory:') -%}
    {%- for id in selected_resources -%}
        {%- for parent in graph.nodes.get(id, {}).get('depends_on', {}).get('nodes', []) if parent not in selected_resources -%}
            {%- if graph.nodes.get(parent, {}).get('config', {}).get('materialized') == 'external' -%}
                {{ exceptions.raise_compiler_error('an in-memory database does not keep the view of ' ~ parent ~ '; select it too, or use a database file') }}
            {%- endif -%}
        {%- endfor -%}
    {%- endfor -%}
{%- endif -%}
{%- endmacro %}
