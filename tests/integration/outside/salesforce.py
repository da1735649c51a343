"""A stand-in for Salesforce's token endpoint and Bulk API 2.0 ingest, which refuses what the guides say is refused.
It has one object, Account. Each of `faults` is used up when it strikes."""

import base64
import csv
import io
import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from outside.common import SECRET

FIELDS = {
    "Id": r"001\d{15}",
    "Name": r"(?s).{1,20}",
    "Code__c": r"\w+",
    "Revenue__c": r"-?\d+(\.\d+)?",
    "Active__c": "true|false",
    "Founded__c": r"\d{4}-\d\d-\d\d",
    "Seen__c": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,3})?(Z|[+-]\d\d:\d\d)",
}
JOB_KEYS = {"object", "operation", "contentType", "lineEnding", "columnDelimiter", "externalIdFieldName"}
RESULTS = {
    "successfulResults": ["sf__Id", "sf__Created"],
    "failedResults": ["sf__Id", "sf__Error"],
    "unprocessedrecords": [],
}


class Refusal(Exception):
    def __init__(self, status, code, message):
        self.reply = status, [{"errorCode": code, "message": message}]


def require(condition, code, message, status=400):
    if not condition:
        raise Refusal(status, code, message)


class Org:
    def __init__(self, certificate):
        self.records, self.jobs, self.faults, self.token, self.logins, self.upload_limit = {}, {}, [], None, 0, 10**8
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (Handler,), {"org": self}))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server.server_port}"
        self.settings = {"type": "salesforce", "url": self.url, "client_id": "app", "password_env": "TEST_SECRET"}
        self.settings["ca_file"] = str(certificate)
        threading.Thread(target=self.server.serve_forever, args=[0.02]).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def strikes(self, fault):
        return fault in self.faults and not self.faults.remove(fault)

    def log_in(self, headers, body):
        if body != b"grant_type=client_credentials" or headers["Content-Type"] != "application/x-www-form-urlencoded":
            return 400, {"error": "unsupported_grant_type", "error_description": "grant type not supported"}
        if headers["Authorization"] != "Basic " + base64.b64encode(f"app:{SECRET}".encode()).decode():
            return 400, {"error": "invalid_client", "error_description": "invalid client credentials"}
        self.logins += 1
        self.token = f"00D!token{self.logins}"
        return 200, {"access_token": self.token, "instance_url": self.url, "token_type": "Bearer"}

    def route(self, method, path):
        """The step that a request asks for, and its job."""
        if (method, path) == ("POST", "/services/oauth2/token"):
            return "login", None
        found = re.fullmatch(r"/services/data/v\d\d\.0/jobs/ingest(?:/(\w+)(?:/(\w+)/?)?)?", path)
        require(found and (not found[1] or found[1] in self.jobs), "NOT_FOUND", "no such resource", 404)
        steps = {("POST", False, None): "create", ("PUT", True, "batches"): "upload", ("PATCH", True, None): "close"}
        steps |= {("GET", True, None): "poll"} | {("GET", True, result): result for result in RESULTS}
        step = steps.get((method, bool(found[1]), found[2]))
        require(step, "METHOD_NOT_ALLOWED", "not allowed", 405)
        return step, self.jobs.get(found[1])

    def answer(self, step, job, headers, body):
        require(not self.strikes(f"unavailable at {step}"), "SERVER_UNAVAILABLE", "try later", 503)
        if step == "login":
            return self.log_in(headers, body)
        if self.strikes(f"expire at {step}"):
            self.token = None
        require(headers["Authorization"] == f"Bearer {self.token}", "INVALID_SESSION_ID", "Session expired", 401)
        spent = self.strikes(f"quota at {step}")
        require(not spent, "REQUEST_LIMIT_EXCEEDED", f"Limit exceeded for {self.token}", 403)
        if body:
            expected = "text/csv" if step == "upload" else "application/json"
            require(headers["Content-Type"] == expected, "UNSUPPORTED_MEDIA_TYPE", "wrong content type", 415)
        return self.result(job, step) if step in RESULTS else getattr(self, f"{step}_job")(job, body)

    def create_job(self, _, body):
        wanted = json.loads(body)
        require(set(wanted) <= JOB_KEYS, "JSON_PARSER_ERROR", "unrecognized field")
        require(wanted["object"] == "Account", "INVALIDJOB", f"Unable to find object: {wanted['object']}")
        require(wanted["operation"] in ("insert", "update", "upsert", "delete"), "INVALIDJOB", "bad operation")
        require(("externalIdFieldName" in wanted) == (wanted["operation"] == "upsert"), "INVALIDJOB", "external id")
        info = wanted | {"id": f"750{len(self.jobs):015}", "state": "Open"}
        self.jobs[info["id"]] = {"info": info, "csv": None} | {result: [] for result in RESULTS}
        return 200, info

    def upload_job(self, job, body):
        require(job["info"]["state"] == "Open" and job["csv"] is None, "INVALIDJOBSTATE", "one upload, while open", 409)
        require(len(body) <= self.upload_limit, "EXCEEDED_MAX_SIZE_REQUEST", "too much data")
        job["csv"] = body.decode()
        return 201, ""

    def close_job(self, job, body):
        state, info = json.loads(body)["state"], job["info"]
        allowed = {"UploadComplete": ["Open"], "Aborted": ["Open", "UploadComplete", "InProgress"]}
        require(info["state"] in allowed[state], "INVALIDJOBSTATE", f"cannot go from {info['state']} to {state}")
        info["state"] = state
        return 200, info

    def poll_job(self, job, _):
        info = job["info"]
        if info["state"] == "UploadComplete" and "stuck" not in self.faults:
            info["state"] = "InProgress"
        elif info["state"] == "InProgress":
            self.process(job, info)
        return 200, info

    def process(self, job, info):
        job["header"], *rows = csv.reader(io.StringIO(job["csv"], newline=""), strict=True)
        unknown = [name for name in job["header"] if name not in (["Id"] if info["operation"] == "delete" else FIELDS)]
        if unknown:
            job["unprocessedrecords"] = rows
            info |= {"state": "Failed", "errorMessage": f"InvalidBatch : Field name not found : {unknown[0]}"}
            return
        if self.strikes("drop a row"):
            rows.pop()
        for row in rows:
            try:
                job["successfulResults"].append(
                    [self.apply(info, dict(zip(job["header"], row, strict=True))), "", *row]
                )
            except Refusal as refusal:
                job["failedResults"].append(["", "{errorCode}:{message} --".format(**refusal.reply[1][0]), *row])
        info |= {"state": "JobComplete", "numberRecordsProcessed": len(rows)}
        info["numberRecordsFailed"] = len(job["failedResults"])

    def apply(self, info, row):
        values = {name: None if value == "#N/A" else value for name, value in row.items() if value}
        for name, value in values.items():
            require(value is None or re.fullmatch(FIELDS[name], value), "INVALID_FIELD", f'{name}: "bad", value')
        key, field = values.pop("Id", None), info.get("externalIdFieldName")
        if field:
            require(values.get(field), "MISSING_ARGUMENT", f"{field} not specified")
            key = next((key for key, record in self.records.items() if record.get(field) == values[field]), None)
        elif info["operation"] == "insert":
            require(not key, "INVALID_FIELD_FOR_INSERT_UPDATE", "cannot specify Id in an insert call")
        else:
            require(key in self.records, "INVALID_CROSS_REFERENCE_KEY", "invalid cross reference id")
        if info["operation"] == "delete":
            del self.records[key]
            return key
        record = {name: value for name, value in (self.records.get(key, {}) | values).items() if value is not None}
        require("Name" in record, "REQUIRED_FIELD_MISSING", "Required fields are missing: [Name]:Name")
        key = key or f"001{max(map(lambda taken: int(taken[3:]), self.records), default=0) + 1:015}"
        self.records[key] = record
        return key

    def result(self, job, which):
        require("header" in job, "INVALIDJOBSTATE", "the job has not ended")
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
            [RESULTS[which] + job["header"], *job[which]]
        )
        return 200, text.getvalue()


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def serve(self):
        body, step = self.rfile.read(int(self.headers["Content-Length"] or 0)), None
        try:
            step, job = self.org.route(self.command, self.path)
            status, reply = self.org.answer(step, job, self.headers, body)
        except Refusal as refusal:
            status, reply = refusal.reply
        if self.org.strikes(f"lose reply to {step}"):
            self.close_connection = True
            return
        payload = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_PATCH = serve

    def log_message(self, *_):
        pass
