import os
import sys

import pytest


@pytest.mark.large
def test_a_million_rows_load_in_little_memory(project):
    project.write({"seeds/s.csv": "id,name,email,amount,day,seen,ok,zip\n"})
    with open(project.folder / "seeds/s.csv", "a", encoding="utf-8") as file:
        for n in range(10**6):
            file.write(f"{n},Zoë € {n * 7919 % 100003},user{n}@example.com,{n * 37 % 99991 / 100},")
            file.write(f"2024-03-{n % 28 + 1:02},2024-03-25 18:{n % 60:02}:05,true,{n % 99999:05}\n")
    with project.start("seed") as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    assert usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) < 400 * 1024**2
    assert project.sql("select count(*), max(id) from $s.s") == [(10**6, 10**6 - 1)]
