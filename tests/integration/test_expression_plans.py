"""What a job's files say about its expressions."""

import json
from random import Random

from sqlite_oracle import Oracle
from test_expressions import SHAPES


def test_every_shape_of_expression_plans_natively(mount):
    mnt = mount(Oracle(Random(0), 50).files)
    columns = ", ".join(shape.format(*"ixsd", column="w") for shape in SHAPES)
    mnt.submit({"name": "v", "sql": f"SELECT {columns} FROM t"})
    assert {operator["engine"] for operator in mnt.job("v", "plan")["operators"]} == {"native"}


def test_a_result_has_the_types_that_were_met(mount):
    mnt = mount({"t.csv": "a,late\n" + "1,1\n" * 300_000 + "2,x\n"})
    mnt.submit("CREATE VIEW v AS SELECT a + 1 AS i, a / 2.0 AS r, iif(a > 1, 'x', a) AS s, late FROM t;")
    assert mnt.read("v.csv").endswith("2,0.5,1,1\n3,1.0,x,x\n")
    assert [column["type"] for column in mnt.job("v", "schema")["columns"]] == ["integer", "number", "text", "text"]


def test_the_plan_shows_conditions_as_sql(mount):
    mnt = mount({"t.csv": "a,the name\n1,x\n"})
    mnt.submit("""CREATE VIEW v AS SELECT a FROM t WHERE (a + 1) * 2 > 3 OR "the name" IN ('y', 'it''s');""")
    assert json.dumps("""((a + 1) * 2) > 3 OR "the name" IN ('it''s', 'y')""") in json.dumps(mnt.job("v", "plan"))
