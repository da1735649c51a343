"""Exports to a stand-in for Salesforce. The real service has not been tried."""

import contextlib
import csv
import io

import pytest
from driver import wait_until
from outside.common import configured, delivered, everything_shown, export, refused
from outside.salesforce import Org

pytest_plugins = ["outside.common"]

TO_ORG = {"from": "rows", "to": "crm", "table": "Account"}
TWO = "Name\nAcme\nBolt\n"


@pytest.fixture
def org(certificate):
    with contextlib.closing(Org(certificate)) as running:
        yield running


@pytest.fixture
def crm(mount, org):
    return lambda rows, **settings: mount({"rows.csv": rows}, **configured(crm=org.settings | settings))


def names(org):
    return [record["Name"] for record in org.records.values()]


def test_values_are_spelled_as_salesforce_reads_them(crm, org):
    mnt = crm(
        "name,Revenue__c,Founded__c,Seen__c,Active__c\n"
        '" É, ""x""\ny","1,200.50",31/12/2020,2021-03-04 05:06:07.250000,true\n'
        "Bolt,NA,,2021-03-04 05:06:07+02:00,\n"
    )
    status = delivered(mnt, **TO_ORG, columns=["Name", "Revenue__c", "Founded__c", "Seen__c", "Active__c"])
    first = {"Name": ' É, "x"\ny', "Revenue__c": "1200.50", "Founded__c": "2020-12-31", "Active__c": "true"}
    assert list(org.records.values()) == [
        first | {"Seen__c": "2021-03-04T05:06:07.250Z"},
        {"Name": "Bolt", "Seen__c": "2021-03-04T05:06:07+02:00"},
    ]
    assert (status["rows_out"], status["counters"]["jobs"]) == (2, 1)


def test_upsert_update_and_delete(crm, org, data):
    mnt = crm("Code__c,Name,Revenue__c\na,Acme,1\nb,Bolt,2\n")
    delivered(mnt, **TO_ORG)
    (data / "rows.csv").write_text("Code__c,Name,Revenue__c\nb,Bolts,\nc,Core,3\n")
    delivered(mnt, **TO_ORG, mode="upsert", key="Code__c")
    acme, bolt, core = org.records
    assert org.records[bolt] == {"Code__c": "b", "Name": "Bolts"}
    (data / "rows.csv").write_text(f"Id,Name\n{acme},Apex\n")
    delivered(mnt, **TO_ORG, mode="update")
    (data / "rows.csv").write_text(f"why not,which\nclosed,{core}\n")
    delivered(mnt, **TO_ORG, mode="delete", key="which")
    assert names(org) == ["Apex", "Bolts"]


def test_a_large_view_is_split_into_jobs_between_rows(crm, org):
    org.upload_limit = 60
    wanted = [f"two\nlines {n}" for n in range(10)]
    status = delivered(crm("Name\n" + "".join(f'"{name}"\n' for name in wanted), job_bytes=60), **TO_ORG)
    assert (names(org), status["counters"]["jobs"]) == (wanted, 4)


def test_refused_rows_go_to_rejects_and_the_status_says_how_many_landed(crm, org):
    mnt = crm('Name,Code__c\nAcme,a\n,b\nCore,"c\n!"\nDent,d\n', job_bytes=30)
    status = export(mnt, **TO_ORG)
    assert (status["state"], status["rows_out"], names(org)) == ("failed", 2, ["Acme", "Dent"])
    assert "2 of 4 rows landed" in status["error"]["message"] and status["counters"]["rejected"] == 2
    rejects = list(csv.DictReader(io.StringIO((mnt / "jobs/out/rejects").read_text())))
    assert [(row["reason"], row["text"]) for row in rejects] == [
        ("REQUIRED_FIELD_MISSING:Required fields are missing: [Name]:Name --", '"","b"'),
        ('INVALID_FIELD:Code__c: "bad", value --', '"Core","c\n!"'),
    ]


def test_a_job_that_fails_or_loses_a_row_fails_the_export(crm, org):
    mnt = crm(TWO)
    assert (
        "0 of 2 rows landed" in (message := refused(mnt, **TO_ORG, columns=["Nane"])) and "not found : Nane" in message
    )
    assert "Unable to find object" in refused(mnt, **TO_ORG | {"table": "Acount"})
    org.faults.append("drop a row")
    assert "1 of 2 rows landed" in refused(mnt, **TO_ORG)


@pytest.mark.parametrize("step", ["create", "upload", "close", "poll"])
@pytest.mark.parametrize("fault", ["lose reply to", "unavailable at", "expire at"])
def test_a_passing_failure_neither_loses_nor_repeats_a_row(crm, org, fault, step):
    org.faults.append(f"{fault} {step}")
    delivered(crm(TWO), **TO_ORG)
    assert (names(org), org.faults, org.logins) == (["Acme", "Bolt"], [], 1 + (fault == "expire at"))


def test_a_spent_quota_names_the_job_and_shows_no_secret(crm, org):
    org.faults.append("quota at poll")
    mnt = crm(TWO)
    message = refused(mnt, **TO_ORG)
    assert "REQUEST_LIMIT_EXCEEDED" in message and next(iter(org.jobs)) in message and "at least 0 of 2" in message
    assert org.token not in everything_shown(mnt) and "s3cr" not in everything_shown(mnt)


def test_wrong_credentials_or_an_unknown_certificate_send_nothing(crm, org):
    assert "invalid_client" in refused(crm(TWO, client_id="other"), **TO_ORG)
    del org.settings["ca_file"]
    assert "certificate" in refused(crm(TWO), **TO_ORG)
    assert org.jobs == {}


@pytest.mark.parametrize("how", ["cancelled", "timed out"])
def test_a_job_that_is_given_up_is_aborted(crm, org, how):
    org.faults.append("stuck")
    mnt = crm(TWO, timeout=600 if how == "cancelled" else 1)
    mnt.submit({"name": "out", "export": TO_ORG})
    if how == "cancelled":
        wait_until(lambda: any(job["info"]["state"] == "UploadComplete" for job in list(org.jobs.values())))
        mnt.submit({"cancel": "out"})
    assert how in mnt.finished("out")["error"]["message"]
    assert [job["info"]["state"] for job in org.jobs.values()] == ["Aborted"]


@pytest.mark.parametrize(
    ("rows", "body", "words"),
    [
        ("Name\nAcme\n#N/A\n", {}, "would take for null"),
        ("Seen__c\n2021-03-04 05:06:07.0001\n", {}, "rounded"),
        ("full name\nAcme\n", {}, "API name of a field"),
        (TWO, {"table": "Account/../x"}, "API name of an object"),
        (TWO, {"mode": "update"}, "column 'Id'"),
        (TWO, {"mode": "replace"}, "no mode 'replace'"),
    ],
)
def test_what_salesforce_would_misread_is_refused_before_logging_in(run, org, rows, body, words):
    assert words in run.error(
        {"name": "out", "export": TO_ORG | body}, {"rows.csv": rows}, **configured(crm=org.settings)
    )
    assert org.logins == 0
