"""Each adapter's phrasebook, checked without its warehouse."""

import pytest
from sqlglot import exp

from crossdock.plugins import Plugins
from crossdock.translate.expressions import Translation
from crossdock.translate.helpers import HELPERS
from crossdock.translate.parsing import parse
from crossdock.translate.phrasebook import phrasebook
from tests.translate.samples import CORPUS, Engine, opened_target

pytestmark = pytest.mark.engines


def test_every_entry_can_be_read_and_names_only_known_meanings(engine):
    adapter = Plugins().adapter(engine)
    book, standard = Translation(adapter, adapter).book, phrasebook(None, None)
    assert book.writes.keys() <= standard.meanings.keys()
    assert [reading.source for reading in book.own_readings if reading.pattern is None] == []
    texts = [*(reading.meaning for reading in book.own_readings), *book.time_formats.values()]
    texts += [
        form.text[1:]
        for forms in (*book.writes.values(), *book.meanings.values())
        for form in forms
        if form.text[0] == "="
    ]
    trees = (parse(f"select {text}", standard.grammar)[0] for text in texts if text[0] != "!")
    called = {call.name for tree in trees for call in tree.find_all(exp.Anonymous)}
    assert called - {*standard.meanings, *HELPERS, "alike", "json_path", "coalesce", "nullif"} == set()


def test_sql_in_its_dialect_is_translated_or_refused(engine, tmp_path):
    duckdb, adapter = Engine(opened_target({"type": "duckdb", "schema": "s"}, tmp_path)), Plugins().adapter(engine)
    outcomes = [duckdb.rows(line, written_for=adapter) for line in CORPUS]
    assert sum(isinstance(rows, list) for rows in outcomes) > 200
