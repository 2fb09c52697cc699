from crossdock.site.lineage import lineage


def test_the_tree_lists_what_is_below_a_node_once(shop):
    assert shop.cli("lineage", "-s", "+exposure:board_report").stdout.splitlines() == [
        "shop.customers [source]",
        "└── stg_customers",
        "    └── revenue",
        "        └── board_report [exposure]",
        "shop.orders [source]",
        "└── stg_orders",
        "    └── revenue (see above)",
    ]
    assert "├── revenue\n    │   └── board_report [exposure]\n    └── traffic" in lineage(shop.workspace())


def test_tests_are_drawn_on_request(shop):
    assert lineage(shop.workspace(), "revenue") == "revenue\n"
    assert (
        lineage(shop.workspace(), "revenue", resource_types=["model", "test"])
        == "revenue\n└── unique_revenue_id [test]\n"
    )


def test_names_stay_text_in_mermaid_and_dot(project):
    name = '"]<b>\\&'
    project.write({"models/s.yml": {"sources": [{"name": "s", "tables": [{"name": name}]}]}})
    project.models(end=f"select * from {{{{ source('s', {name!r}) }}}}")
    assert lineage(project.workspace(), format="mermaid").splitlines()[:4] == [
        "flowchart LR",
        '  n0[("s.#34;#93;#60;b#62;#92;#38;")]:::source',
        '  n1["end"]',
        "  n0 --> n1",
    ]
    dot = project.cli("lineage", "--format", "dot").stdout
    assert r'n0 [label="s.\"]<b>\\&amp;", shape=cylinder' in dot
    assert dot.endswith("  n0 -> n1;\n}\n")
