"""`durcut observe` between real HTTPS clients and a real HTTP server."""

import base64
import datetime
import http.client
import ipaddress
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from durcut.model import dog

DURCUT = [sys.executable, "-c", "from durcut._cli import main; main()"]
LOST = (OSError, http.client.HTTPException)
OK = b"HTTP/1.1 200 OK\r\n"
RAW = {
    "/chunked": OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\nSum: 3\r\n\r\n",
    "/until-close": b"HTTP/1.0 200 OK\r\n\r\nabc",
    "/short": OK + b"Content-Length: 9\r\n\r\nabc",
    "/garbage": b"nonsense\r\n\r\n",
    "/early": b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n",
    "/nothing": b"",
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.seen.append(self.path)
        self.server.on_request()
        if self.path in RAW:
            self.wfile.write(RAW[self.path])
            self.close_connection = self.path in ("/until-close", "/short", "/nothing")
        elif self.path == "/endless":
            with suppress(OSError):
                self.wfile.write(OK + b"\r\n")
                while True:
                    self.wfile.write(bytes(1 << 16))
                    self.server.sent += 1 << 16
        elif self.path != "/silent":
            body = self._body() or self.path.encode()
            self.wfile.write(OK + b"Content-Length: %d\r\n\r\n" % len(body))
            self.wfile.write(b"" if self.command == "HEAD" else body)
            if self.path == "/chatty":
                self.server.may_chat.wait(30)
                self.wfile.write(b"HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n")
                self.server.has_chatted.set()

    do_POST = do_HEAD = do_GET

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        assert "Content-Length" not in self.headers
        body = b""
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass


class Site:
    def __init__(self, folder, certificate):
        self.folder, self.certificate, self.trace = folder, certificate, folder / "web.jsonl"
        self.tls = ssl.create_default_context(cafile=certificate)
        self.store_options = ["--trusted-store", "store"]
        self.store = dog.FileStore(folder / "store")
        self.observer = None
        self.server = Server(("127.0.0.1", 0), Handler)
        vars(self.server).update(seen=[], sent=0, on_request=lambda: None)
        vars(self.server).update(may_chat=threading.Event(), has_chatted=threading.Event())
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def start(self, *options):
        upstream = f"http://127.0.0.1:{self.server.server_port}"
        command = [*DURCUT, "observe", "--listen=127.0.0.1:0", f"--upstream={upstream}"]
        command += ["--cert", self.certificate, "-o", self.trace, *self.store_options, *options]
        self.observer = subprocess.Popen(
            command, cwd=self.folder, stderr=subprocess.PIPE, text=True
        )
        said = self.observer.stderr.readline()
        if said.startswith("observing"):
            self.port = int(said.rpartition(":")[2])
        return said

    def end(self):
        said = self.observer.communicate(timeout=60)[1]
        assert "Traceback" not in said and "internal error" not in said
        return self.observer.returncode, said

    def close(self):
        if self.observer:
            with self.observer:
                self.observer.kill()
        self.server.shutdown()
        self.server.server_close()

    def client(self):
        return closing(
            http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.tls)
        )

    def socket(self):
        plain = socket.create_connection(("127.0.0.1", self.port), 60)
        return self.tls.wrap_socket(plain, server_hostname="127.0.0.1")

    def raw(self, request):
        with self.socket() as sock:
            sock.sendall(request)
            said = b""
            while not said.endswith(b"close\r\n\r\n") and (more := sock.recv(1 << 16)):
                said += more
            return said

    def audit(self):
        return dog.audit(self.trace, self.store)

    def evidence(self, kind):
        report = self.audit()
        assert report.verdict != "tampered"
        lines = self.trace.read_bytes().split(b"\n")[1 : report.verified]
        return [line for line in map(json.loads, lines) if line["type"] == kind]

    def body(self, kind, target):
        (number,) = (line["id"] for line in self.evidence("request") if line["target"] == target)
        pieces = (line["data"] for line in self.evidence(f"{kind}-data") if line["id"] == number)
        return b"".join(map(base64.b64decode, pieces))


def ask(client, target, method="GET", body=None, **headers):
    client.request(method, target, body, headers)
    response = client.getresponse()
    return response.status, response.read()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    dates = datetime.datetime(2000, 1, 1), datetime.datetime(2999, 1, 1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates)
    signed = builder.add_extension(names, False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    path.write_bytes(signed.public_bytes(pem) + secret)
    return path


@pytest.fixture
def site(tmp_path, certificate):
    with closing(Site(tmp_path, certificate)) as site:
        yield site


@pytest.fixture(scope="module")
def running(tmp_path_factory, certificate):
    with closing(Site(tmp_path_factory.mktemp("site"), certificate)) as site:
        site.start()
        yield site
        site.observer.terminate()
        assert site.end()[0] == 0
        assert (site.audit().verdict, site.audit().stopped) == ("intact", True)
        assert site.trace.stat().st_mode & 0o077 == 0


def test_one_connection_carries_bodies_of_every_framing(running):
    large = os.urandom(1 << 20)
    with running.client() as client:
        assert ask(client, "/first", Upgrade="websocket", Connection="upgrade") == (200, b"/first")
        sock = client.sock
        assert ask(client, "/head", "HEAD") == (200, b"")
        assert ask(client, "/large", "POST", large) == (200, large)
        assert ask(client, "/pieces", "POST", iter([b"x", b"y"])) == (200, b"xy")
        assert ask(client, "/chunked") == ask(client, "/until-close") == (200, b"abc")
        assert ask(client, "/chatty") == (200, b"/chatty")
        running.server.may_chat.set()
        assert running.server.has_chatted.wait(30)
        running.raw(b"GET / HTTP/1.0\r\n\r\n")  # by its end, the observer has heard the chat
        assert ask(client, "/last") == (200, b"/last")
        assert client.sock is sock
    assert running.body("request", "/large") == running.body("response", "/large") == large


def test_curl_uploads_after_100_continue(running):
    command = ["curl", "-sSv", "--noproxy", "*", "--cacert", running.certificate, "-d", "hello"]
    command += ["-H", "Expect: 100-continue", f"https://127.0.0.1:{running.port}/curl"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.stdout, "100 Continue" in done.stderr) == ("hello", True)


def test_old_pipelining_and_ambiguous_clients(running):
    with running.socket() as sock:
        sock.sendall(b"GET /chunked HTTP/1.0\r\n\r\n")
        assert sock.makefile("rb").read().endswith(b"\r\n\r\nabc")
    both = b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nxy\r\n0\r\n\r\n"
    last = b"HEAD /2 HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"
    said = running.raw(b"POST /1 HTTP/1.1\r\nHost: a\r\n" + both + last)
    assert (said.count(OK), b"\r\n\r\nxy" in said) == (2, True)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"nonsense\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nHost: " + b"a" * 200_000, 431),
        (b"POST /silent HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n", 400),
        (b"CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n", 501),
        (b"GET /garbage HTTP/1.1\r\nHost: a\r\n\r\n", 502),
        (b"GET /nothing HTTP/1.1\r\nHost: a\r\n\r\n", 502),
        (b"POST /early HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n", 413),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_is_in_the_trace_too(running, sent, status):
    assert running.raw(sent).startswith(b"HTTP/1.1 %d" % status)
    response = running.evidence("response")[-1]
    assert (response["status"], response.get("by")) == (
        status,
        None if status == 413 else "observer",
    )


def test_a_body_that_breaks_off_does_not_pass_for_whole(running):
    with running.client() as client, pytest.raises(LOST):
        ask(client, "/short")
    assert "bad response" in running.evidence("abort")[-1]["why"]


def test_a_client_that_does_not_read_holds_the_server_back(site):
    site.start()
    memory = psutil.Process(site.observer.pid).memory_info
    before, sent = memory().rss, 0
    with site.client() as client:
        client.request("GET", "/endless")
        while not sent or sent < site.server.sent < 1 << 27:
            sent = site.server.sent
            time.sleep(0.3)
        assert sent < 1 << 26 and memory().rss - before < 1 << 24
    while not site.evidence("abort"):
        time.sleep(0.05)


def test_silence_and_a_dead_server_are_answered(site):
    site.start("--timeout=2", "--connections=1")
    assert site.raw(b"GET /silent HTTP/1.1\r\nHost: a\r\n\r\n").startswith(b"HTTP/1.1 504")
    site.server.shutdown()
    site.server.socket.shutdown(socket.SHUT_RDWR)
    with site.client() as client:
        assert ask(client, "/")[0] == 502


@pytest.mark.parametrize("store", ["file", "etcd"])
def test_all_that_was_released_before_sigkill_is_evidence(site, store, request):
    def hammer(name):
        with site.client() as client, suppress(*LOST):
            for number in range(10**6):
                target = f"/{name}/{number}"
                assert ask(client, target) == (200, target.encode())
                answered.append(target.encode())

    if store == "etcd":
        url = request.getfixturevalue("etcd").url
        site.store = dog.EtcdStore(url, str(site.folder))
        site.store_options = ["--etcd", url, "--trusted-store", site.folder]
    answered = []
    for life in (1, 2):
        site.start("--append")
        with ThreadPoolExecutor(8) as pool:
            clients = [pool.submit(hammer, f"{life}-{number}") for number in range(8)]
            while len(answered) < 100 * life and not any(client.done() for client in clients):
                assert site.audit().verdict != "tampered"
                time.sleep(0.02)
            site.observer.kill()
        site.end()
        assert [client.result() for client in clients] and len(answered) >= 100 * life
        requests = site.evidence("request")
        assert set(site.server.seen) <= {line["target"] for line in requests}
        assert len({line["id"] for line in requests}) == len(requests)
        assert set(answered) <= {
            base64.b64decode(x["data"]) for x in site.evidence("response-data")
        }
    site.trace.write_bytes(site.trace.read_bytes().replace(b'"status":200', b'"status":404', 1))
    assert site.audit().fault == "edited"
    assert "fails its audit" in site.start("--append")


def test_no_request_is_released_while_etcd_is_down(site, etcd):
    site.store_options = ["--etcd", etcd.url, "--trusted-store", site.folder]
    site.start()
    with site.client() as client:
        ask(client, "/before")  # or connecting to the server would hold the next one back anyway
        site.store = dog.EtcdStore(etcd.url, str(site.folder))
        while not site.evidence("response-end"):
            time.sleep(0.01)
        with etcd.down():
            with pytest.raises(LOST):
                ask(client, "/after")
            status, said = site.end()
    assert (status, "cannot reach" in said, site.server.seen) == (2, True, ["/before"])
    assert site.audit().verdict == "unconfirmed"


def test_no_response_is_released_once_the_store_is_gone(site):
    def remove_store():
        while not site.evidence("request-end"):
            time.sleep(0.01)
        site.store.path.unlink()

    site.start()
    site.server.on_request = remove_store
    with site.client() as client, pytest.raises(LOST):
        client.request("GET", "/")
        client.getresponse()
    assert site.end()[0] == 2
    assert b'"type":"response"' in site.trace.read_bytes()


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--upstream=https://127.0.0.1", "bad upstream"),
        ("--listen=8443", "HOST:PORT"),
        (f"--key={__file__}", "in PEM"),
    ],
    ids=["upstream", "listen", "key"],
)
def test_bad_usage_leaves_nothing(site, option, cause):
    assert cause in site.start(option)
    assert (site.end()[0], os.listdir(site.folder)) == (2, [])
