"""Seeded property tests of our own parsers."""

import csv
import io
import random

import jinja2
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from crossdock.errors import ProjectError
from crossdock.materialize.csv_rows import CsvRows
from crossdock.project.files import decode, parse_yaml, read_lines
from crossdock.project.graph import Graph
from crossdock.project.nodes import Node, NodeKind
from crossdock.project.sql_text import without_terminator
from crossdock.run.ordering import waits_for
from crossdock.templating import MISSING, TemplateError, Templates, make_environment

ENVIRONMENT = make_environment()
TEMPLATES = Templates(ENVIRONMENT)
PIECES = [
    *("a", " ", "\n", "'", '"', "}}", "{", "%}", "-", "{{", "{%", "#}"),
    *(
        "{{ 'x' }}",
        "{{- x -}}",
        "{{ '}}' }}",
        '{{ "a" "b" }}',
        "{{ 'it\\'s' }}",
        "{{ {'k': {'j': 1}} }}",
        "{{-1}}",
        "{{ 5 % 2 }}",
        "{% for i in [1, 'b,2'] %}{% set z = [0] %}{% do z.append(i) %}{{ z }}{% endfor %}",
        "{{ ([10, 2] | sort, ['a'][0], 'ab'[1], ', [1]', 1 in [1]) }}",
        "{{ dict(a=['x', \"y\"], b=[1.5], c=[1,]) }}",
    ),
    *(
        "{# c #}",
        "{#- c -#}",
        "{#-#}",
        "{% raw %} {{ r }} {% endraw %}",
        "{%- raw -%} r {%- endraw -%}",
        "{{ x is sameas 'a' }}",
    ),
    *(
        "{% if x %}",
        "{%- else -%}",
        "{% endif %}",
        "{%+ set y = '%}' +%}",
        "{{ y }}",
        "{% for i in 'ab' -%}",
        "{%- endfor %}",
    ),
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_a_shared_compilation_renders_as_jinja_does(source):
    try:
        expected = ENVIRONMENT.from_string(source).render(x=1)
    except jinja2.TemplateError:
        with pytest.raises(TemplateError):
            TEMPLATES.compile(source).render(lambda name: 1 if name == "x" else MISSING, ENVIRONMENT)
    else:
        assert TEMPLATES.compile(source).render(lambda name: 1 if name == "x" else MISSING, ENVIRONMENT) == expected


@given(
    st.lists(st.sampled_from(["a", "\n", "{{- 'x'\n-}}", "{#\n#}", "{% raw %}\n{% endraw %}", "{{ 'a\nb' }}"])).map(
        "".join
    )
)
def test_an_error_has_its_line_in_the_original(before):
    with pytest.raises(TemplateError) as caught:
        TEMPLATES.compile(before + "{{ missing() }}\n", "f").render(lambda name: MISSING, ENVIRONMENT)
    assert caught.value.line == before.count("\n") + 1


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_text_is_never_misread(text, encoding):
    assert decode(text.encode(encoding), "f") == text


@given(
    st.lists(st.sampled_from(["x", " ", "';'", "'-- ;'", '";"', "$$;$$", "/* ; */", "-- ; '\n", "''"])).map("".join),
    st.lists(st.sampled_from([";", " ", "\n", "-- it's\n", "/* x */"])).map("".join),
)
def test_only_the_closing_semicolon_is_cut(body, tail):
    query = f"select {body} "
    assert without_terminator(query, False) == query
    assert without_terminator(f"{query};{tail}", False) == query


@given(
    st.lists(st.lists(st.text('ab ,;"\n\r\té', min_size=1).filter(str.strip), min_size=2, max_size=2)),
    st.sampled_from(",;\t"),
)
def test_csv_values_come_back_unchanged(tmp_path_factory, rows, delimiter):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "property.csv"
    csv.writer(text, delimiter=delimiter).writerows([["x", "y"], *rows])
    path.write_bytes(text.getvalue().encode())
    assert list(CsvRows(read_lines(path, "f"), "f")) == rows


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text("ab: #'1"),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("ab1"), inner),
    )
)
def test_yaml_comes_back_unchanged(value):
    assert parse_yaml(yaml.safe_dump(value)) == value


@pytest.mark.parametrize("text", ["[" * 100_000, "- " * 100_000, "a: &a [*a]"])
def test_yaml_past_the_nesting_limit_is_refused(text):
    with pytest.raises(ProjectError, match="nest"):
        parse_yaml(text)


@pytest.mark.parametrize("seed", range(30))
def test_a_node_waits_for_exactly_the_tests_that_read_only_its_ancestors(seed):
    chance, nodes = random.Random(seed), {}
    for kind, count in ((NodeKind.MODEL, 12), (NodeKind.TEST, 8)):
        for number in range(count):
            models = [node.id for node in nodes.values() if node.kind is NodeKind.MODEL]
            parents = chance.sample(models, min(len(models), chance.randint(1, 3)))
            name = f"{kind}{number}"
            nodes[name] = Node(id=name, kind=kind, name=name, package="", file="", path=[name], depends_on=parents)
    graph, tests = Graph(nodes), {name for name in nodes if name.startswith("test")}
    ordered = Graph(nodes)
    ordered.parents = waits_for(graph, set(nodes), {})
    for model in nodes.keys() - tests:
        expected = {test for test in tests if graph.ancestors([model]).issuperset(nodes[test].depends_on)}
        assert ordered.ancestors([model]) & tests == expected
