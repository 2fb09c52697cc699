"""BigQuery's REST API on a loopback port, for the exchanges that the emulator cannot show."""

import io
import json
import re
import threading
import traceback
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

PROJECT = "test-project"


class ServiceError(Exception):
    def __init__(self, status, reason, message=None):
        self.status = status
        self.detail = {"reason": reason, "message": message or f"refused: {reason}"}


@dataclass
class Fault:
    """Spoils one request. With no error the connection is cut; `after` lets the request take effect first."""

    request: str
    error: ServiceError | None = None
    after: bool = False


class Service:
    """Every query gives `rows`. A subclass may run it instead."""

    def __init__(self):
        self.datasets = {}
        self.jobs = {}
        self.requests = []
        self.tokens = set()
        self.faults = []
        # Each fails one job, before it has any effect.
        self.job_errors = []
        self.hangs = False
        self.page_size = 2
        # A load keeps only so many rows.
        self.load_limit = None
        self.rows = []
        self.bindings = []
        # The statements that took effect, and the rows that loads added.
        self.ran = []
        self.loaded = []
        self._results = {}
        self._uploads = {}

    def run(self, sql):
        """Gives the result's fields and rows."""
        return [{"name": "v", "type": "INTEGER"}], self.rows

    def statement_type(self, sql):
        """The service may not say."""
        return

    def add_table(self, dataset, name, **resource):
        reference = {"projectId": PROJECT, "datasetId": dataset, "tableId": name}
        defaults = {"type": "TABLE", "schema": {"fields": [{"name": "v", "type": "INTEGER"}]}}
        self.datasets.setdefault(dataset, {})[name] = defaults | resource | {"tableReference": reference}

    def answer(self, method, path, query, body):
        if path == "/token":
            return {"access_token": "issued", "expires_in": 3600}
        match method, *re.split("[/:]", path.partition("/projects/")[2])[1:]:
            case "POST", "jobs" if "uploadType" in query:
                job = json.loads(body)
                self._uploads[job["jobReference"]["jobId"]] = job
                return {"location": f"{self.url}{path}?job={job['jobReference']['jobId']}"}
            case "PUT", "jobs":
                return self._insert(self._uploads[query["job"]], body)
            case "POST", "jobs":
                return self._insert(json.loads(body))
            case "GET", "jobs", job_id:
                return self._job(job_id)
            case "POST", "jobs", job_id, "cancel":
                self._job(job_id)["status"] = {"state": "DONE", "errorResult": {"reason": "stopped"}}
                return {"job": self._job(job_id)}
            case "GET", "queries", job_id:
                fields, rows = self._results[job_id]
                cells = [{"f": [{"v": value if value is None else str(value)} for value in row]} for row in rows]
                whole = {"jobComplete": True, "schema": {"fields": fields}, "totalRows": str(len(rows))}
                page = self._page("rows", cells, query, "pageToken") if query.get("maxResults") != "0" else {}
                return whole | page | {"jobReference": self.jobs[job_id]["jobReference"]}
            case "GET", "datasets":
                found = [{"datasetReference": {"projectId": PROJECT, "datasetId": name}} for name in self.datasets]
                return self._page("datasets", found, query)
            case "GET", "datasets", dataset:
                self.tables(dataset)
                return {"datasetReference": {"projectId": PROJECT, "datasetId": dataset}}
            case "GET", "datasets", dataset, "tables":
                return self._page("tables", list(self.tables(dataset).values()), query)
            case "GET" | "PATCH", "datasets", dataset, "tables", name:
                changes = json.loads(body or "{}")
                if "schema" in changes and self.table(dataset, name)["type"] == "MATERIALIZED_VIEW":
                    raise ServiceError(400, "invalid", "Schema update for materialized views is not supported")
                self.table(dataset, name).update(changes)
                return self.table(dataset, name)
            case "POST", "datasets", _, "tables", _, "getIamPolicy":
                return {"bindings": self.bindings}
        raise ServiceError(501, "notImplemented", f"the mock has no {method} {path}")

    def tables(self, dataset):
        if dataset not in self.datasets:
            raise ServiceError(404, "notFound", f"Not found: Dataset {PROJECT}:{dataset}")
        return self.datasets[dataset]

    def table(self, dataset, name):
        if name not in self.tables(dataset):
            raise ServiceError(404, "notFound", f"Not found: Table {PROJECT}:{dataset}.{name}")
        return self.datasets[dataset][name]

    def _job(self, job_id):
        if job_id not in self.jobs:
            raise ServiceError(404, "notFound", f"Not found: Job {PROJECT}:{job_id}")
        return self.jobs[job_id]

    def _insert(self, job, upload=None):
        job_id = job["jobReference"]["jobId"]
        if job_id in self.jobs:
            raise ServiceError(409, "duplicate", f"Already Exists: Job {PROJECT}:{job_id}")
        self.jobs[job_id] = job
        job["status"] = {"state": "RUNNING" if self.hangs else "DONE"}
        job["statistics"] = {
            "query": {"statementType": self.statement_type(job["configuration"].get("query", {}).get("query", ""))}
        }
        try:
            if self.job_errors:
                raise ServiceError(400, self.job_errors.pop(0))
            if upload:
                from pyarrow import parquet

                rows = parquet.read_table(io.BytesIO(upload)).to_pylist()[: self.load_limit]
                self.loaded += rows
                job["statistics"] = {"load": {"outputRows": str(len(rows))}}
            elif not self.hangs:
                sql = job["configuration"]["query"]["query"]
                self._results[job_id] = self.run(sql)
                self.ran.append(sql)
                job["statistics"]["query"]["schema"] = {"fields": self._results[job_id][0]}
        except ServiceError as error:
            job["status"]["errorResult"] = error.detail
        return job

    def _page(self, key, items, query, token="nextPageToken"):
        start = int(query.get("pageToken", 0))
        end = start + self.page_size
        # The service leaves out an empty list.
        return ({key: items[start:end]} if items else {}) | ({token: str(end)} if end < len(items) else {})


@contextmanager
def serving(service):
    """Gives a profile without a schema."""
    one_at_a_time = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, request = urlsplit(self.path), f"{self.command} {self.path}"
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            with one_at_a_time:
                service.requests.append(request)
                service.tokens.add(self.headers.get("authorization"))
                fault = next((fault for fault in service.faults if re.search(fault.request, request)), None)
                try:
                    if not fault or fault.after:
                        status = 200
                        reply = service.answer(self.command, unquote(url.path), dict(parse_qsl(url.query)), body)
                    if fault:
                        service.faults.remove(fault)
                        if not fault.error:
                            return
                        raise fault.error
                except ServiceError as error:
                    status, reply = error.status, {"error": {**error.detail, "errors": [error.detail]}}
                except Exception:
                    # A mistake in the mock must not look like a lost connection, which the client would retry.
                    status, reply = 400, {"error": {"message": traceback.format_exc()}}
                content = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(content)))
            if "location" in reply:
                self.send_header("location", reply["location"])
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = respond

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield {"type": "bigquery", "method": "anonymous", "project": PROJECT, "api_endpoint": service.url}
        finally:
            server.shutdown()
