"""Exports to a stand-in for Oracle, over a real FTP server or a directory. The real service has not been tried."""

import contextlib
from datetime import datetime
from decimal import Decimal

import pytest
from outside.common import configured, delivered, refused
from outside.databases import build_driver
from outside.oracle import Oracle
from outside.transfer import over

pytest_plugins = ["outside.common", "outside.transfer"]

TO_ORACLE = {"from": "pay", "to": "erp", "via": "drop", "table": "pay", "directory": "inbox"}
PAY = "id,name\n1,ann\n2,bob\n"
OWN_DDL = """CREATE TABLE hr.wages (n NUMBER, who VARCHAR2(9 BYTE)) ORGANIZATION EXTERNAL (TYPE ORACLE_LOADER
  DEFAULT DIRECTORY inbox ACCESS PARAMETERS (RECORDS DELIMITED BY NEWLINE CHARACTERSET AL32UTF8
  FIELDS CSV WITH EMBEDDED TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' (n, who))
  LOCATION ('wages.dat')) REJECT LIMIT 0;
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("oracle"), "oracle_driver")


@pytest.fixture
def oracle(place):
    with contextlib.closing(Oracle(place.folder)) as running:
        yield running


@pytest.fixture
def erp(mount, oracle, place, driver):
    url = f"odbc:Driver={driver};Port={oracle.server_address[1]}"
    settings = {"type": "oracle", "url": url, "user": "scott", "password_env": "TEST_SECRET"}
    return lambda rows, **more: mount({"pay.csv": rows}, **configured(erp=settings | more, drop=place.settings))


def files(place):
    return sorted(path.name for path in place.folder.glob("*"))


@over("ftp", "sftp")
def test_every_value_reads_back_through_the_generated_table(erp, oracle, place):
    note, essay = ' "é", \n' * 100, "x" * 600_000
    quoted = note.replace('"', '""')
    mnt = erp(
        f'id,Net pay,hired,seen,note,essay\n1,"1,200.5",31/12/2020,2021-03-04 05:06:07+01:00,"{quoted}",{essay}\n'
        "2,-0.25,,2021-03-04, b ,\n"
    )
    assert delivered(mnt, **TO_ORACLE)["rows_out"] == 2
    assert oracle.rows("PAY") == [
        (1, Decimal("1200.5"), datetime(2020, 12, 31), datetime(2021, 3, 4, 4, 6, 7), note, essay),
        (2, Decimal("-0.25"), None, datetime(2021, 3, 4), " b ", None),
    ]
    assert oracle.tables["PAY"]["fields"][4] == ('"NOTE"', str(len(note.encode())), "")
    assert [name for name, _ in oracle.tables["PAY"]["columns"][:2]] == ['"ID"', '"Net pay"']
    assert files(place) == ["pay.csv"]


@over("file")
def test_a_table_is_replaced_only_by_one_that_reads_in_full(erp, oracle, place, data):
    mnt = erp(PAY)
    delivered(mnt, **TO_ORACLE)
    assert "already exists" in refused(mnt, **TO_ORACLE)
    (data / "pay.csv").write_text('name\ncy\n""\n')
    oracle.faults.append("miscount")
    assert "reads 1 rows where 2 were sent" in refused(mnt, **TO_ORACLE, mode="replace")
    assert (oracle.rows("PAY"), list(oracle.tables), files(place)) == ([(1, "ann"), (2, "bob")], ["PAY"], ["pay.csv"])
    delivered(mnt, **TO_ORACLE, mode="replace")
    assert (oracle.rows("PAY"), list(oracle.tables), files(place)) == ([("cy",), (None,)], ["PAY"], ["pay.csv"])


@over("file")
def test_the_users_own_ddl_is_run_and_checked(erp, oracle, place):
    mnt, own = erp(PAY), {"from": "pay", "to": "erp", "via": "drop"}
    assert "reads 1 rows where 2" in refused(mnt, **own, ddl=OWN_DDL.replace("AL32UTF8", "AL32UTF8 SKIP 1"))
    assert "ORA-12899" in refused(mnt, **own, ddl=OWN_DDL.replace("9 BYTE", "2 BYTE"))
    delivered(mnt, **own, ddl=OWN_DDL)
    delivered(mnt, **own, ddl=OWN_DDL, mode="replace")
    assert "ORA-12899" in refused(mnt, **own, ddl=OWN_DDL.replace("9 BYTE", "2 BYTE"), mode="replace")
    assert (oracle.rows("HR.WAGES"), files(place)) == ([(1, "ann"), (2, "bob")], ["wages.dat"])


@over("file")
@pytest.mark.parametrize(
    ("fault", "words"), [("miscount", "reads 1 rows"), ("lose reply", "ORA-03113"), ("crash", "driver crashed")]
)
def test_a_failure_leaves_neither_table_nor_file_and_the_mount_goes_on(erp, oracle, place, fault, words):
    mnt = erp(PAY)
    oracle.faults.append(fault)
    assert words in refused(mnt, **TO_ORACLE)
    assert (oracle.tables, files(place)) == ({}, [])
    delivered(mnt, **TO_ORACLE)


@over("file")
def test_the_servers_refusals_are_passed_on(erp, place):
    assert "ORA-01017" in refused(erp(PAY, user="tiger"), **TO_ORACLE)
    assert "ORA-06564" in refused(erp(PAY), **TO_ORACLE | {"directory": "no such"})
    assert files(place) == []


@over("file")
def test_what_oracle_could_misread_is_refused_when_submitted(erp):
    mnt = erp(PAY)
    for body, words in [
        ({"via": "erp"}, "'via' must name"),
        ({"columns": ["id", 'a" NUMBER) --']}, "Oracle has no name"),
        ({"path": "x') --.csv"}, "misread the file name"),
        ({"ddl": "DROP TABLE pay"}, "CREATE TABLE"),
        ({"ddl": OWN_DDL, "path": "other.dat"}, "must end with the file"),
        ({"mode": "append"}, "'create' and 'replace'"),
    ]:
        assert words in mnt.refusal({"name": "out", "export": TO_ORACLE | body})["message"]
