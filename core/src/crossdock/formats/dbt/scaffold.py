"""The files that `init` writes: a project that builds and passes its tests as it is."""

import re

import yaml

from crossdock.adapter import Adapter


def new_project(folder_name: str, adapter: Adapter) -> dict[str, str]:
    name = re.sub(r"\W|^(?=\d)", "_", folder_name, flags=re.ASCII)
    output = {"type": adapter.name, **adapter.sample_profile, "threads": 4}
    for key in adapter.profile.secrets & output.keys():
        output[key] = f"{{{{ env_var('DBT_ENV_SECRET_{key.upper()}', '') }}}}"
    columns = [{"name": "id", "data_tests": ["unique", "not_null"]}]
    documents = {
        "dbt_project.yml": {"name": name, "profile": name, "models": {name: {"+materialized": "view"}}},
        "profiles.yml": {name: {"target": "dev", "outputs": {"dev": output}}},
        "models/properties.yml": {
            "models": [{"name": "customers", "description": "One row per customer.", "columns": columns}]
        },
    }
    return {
        **{path: yaml.safe_dump(document, sort_keys=False) for path, document in documents.items()},
        "seeds/raw_customers.csv": "id,name\n1,Ada\n2,Grace\n",
        "models/customers.sql": "select id, name from {{ ref('raw_customers') }}\n",
        ".gitignore": "target/\ndbt_packages/\n.crossdock/\n*.duckdb\n*.sqlite\n",
    }
