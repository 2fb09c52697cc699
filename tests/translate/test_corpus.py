"""Everyday SQL, run where it was written and again after translation. None of it may differ silently."""

import pytest

from tests.translate.samples import CORPUS, Engine, opened_target, same_rows

# Differences seen in real projects, which must be translated and not only refused.
NEVER_REFUSED = CORPUS[: CORPUS.index("i + j")]


@pytest.mark.engines("postgres", "spark")
def test_no_expression_differs_silently(project, profile, engine, tmp_path):
    engines = [Engine(opened_target(own, tmp_path)) for own in (profile, {"type": "duckdb", "schema": "s"})]
    for source, target in (engines, engines[::-1]):
        same, others = [], {}
        for line in CORPUS:
            if (expected := source.rows(line)) == "failed":
                continue
            found = target.rows(line, written_for=source.adapter)
            if isinstance(found, str):
                others[line] = found
            else:
                assert same_rows(expected, found), f"{line}, written for {source.adapter.name}"
                same.append(line)
        assert len(same) > 0.8 * (len(same) + len(others))
        if engine == "postgres":
            assert set(others.values()) == {"refused"}
            assert not others.keys() & set(NEVER_REFUSED)
    for own in engines:
        own.connection.close()
