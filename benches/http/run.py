#!/usr/bin/env python3
"""Times HTTP to Compute to reply under wrk, beside Node's own server, and watches memory as field names keep changing.

Needs Linux, wrk and Node 26.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ORDER = json.dumps(
    {
        "id": "A-100234",
        "placed": "2024-03-01T09:30:00Z",
        "customer": {"name": "Harbour Supplies", "address": {"street": "1 Quay Road", "city": "Leith"}},
        "items": [
            {"sku": f"SKU-{n:05}", "description": f"Galvanised bracket, size {n}", "quantity": n, "cents": 199 * n}
            for n in range(1, 22)
        ],
    },
    separators=(",", ":"),
)
SAME_ORDER = f'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\nwrk.body = [==[{ORDER}]==]\n'
NEW_NAMES = """
local count, start = 0, 0
function init(arguments) start = arguments[1] end
function request()
  count = count + 1
  local name = start .. "_" .. count
  local body = string.format('{"a%s":1,"a_longer_name_%s":{"b%s":2}}', name, name, name)
  return wrk.format("POST", "/names?q" .. name .. "=1", {["X-" .. name] = "1"}, body)
end
"""


@dataclass
class Server:
    pid: int
    url: str

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def answer(self) -> bytes:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url, ORDER.encode()) as reply:
            return bytes(reply.read())


@contextmanager
def serving(command: list[str], log: Path) -> Iterator[Server]:
    with log.open("w") as sink, subprocess.Popen(command, cwd=log.parent, stderr=sink) as process:
        try:
            while not (found := re.search(r"listening on (\S+)\n", log.read_text())):
                if process.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.1)
            time.sleep(0.5)
            yield Server(process.pid, f"{found[1]}/orders")
        finally:
            process.kill()


def load(server: Server, script: Path, seconds: int, connections: int) -> tuple[int, float]:
    """Gives the number of requests, and their rate. Any that fails ends the run."""
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "-s", str(script)]
    report = subprocess.check_output(["wrk", *options, server.url, "--", str(time.monotonic_ns())], text=True)
    found = re.search(r"(\d+) requests in.*Requests/sec:\s*([\d.]+)", report, re.DOTALL)
    if not found or "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(report)
    return int(found[1]), float(found[2])


def compare(servers: dict[str, Server], script: Path, seconds: int, connections: int) -> None:
    if len({server.answer() for server in servers.values()}) != 1:
        raise SystemExit(f"the answers differ: {[server.answer() for server in servers.values()]}")
    print(f"{len(ORDER)} bytes of JSON, {connections} connections, the median of 3 runs of {seconds} s")
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in servers}
    for server in servers.values():
        load(server, script, 2, connections)
    for name, server in list(servers.items()) * 3:
        before = server.processor_seconds()
        count, rate = load(server, script, seconds, connections)
        runs[name].append((rate, (server.processor_seconds() - before) / count * 1e6))
    rates = {name: statistics.median(rate for rate, _ in found) for name, found in runs.items()}
    for name, found in runs.items():
        cost, memory = statistics.median(cost for _, cost in found), servers[name].resident_megabytes()
        print(f"{name:5} {rates[name]:8.0f} requests/s {cost:6.1f} us of CPU each {memory:6.1f} MB")
    print(f"esql serves {rates['esql'] / rates['node']:.2f} times as many")
    print(f"with --admin it serves {100 * rates['admin'] / rates['esql']:.1f}% of that")


def watch_memory(server: Server, script: Path, messages: int, connections: int) -> None:
    sent = 0
    while sent < messages:
        sent += load(server, script, 2, connections)[0]
        print(f"{sent:9} messages with new names {server.resident_megabytes():6.1f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("esql", type=Path, help="the binary to time")
    parser.add_argument("--node", default="node")
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--messages", type=int, default=1_000_000, help="how many to watch memory over")
    arguments = parser.parse_args()
    serve = [str(arguments.esql.resolve()), "serve", str(HERE), "--http-port", "0"]
    with (
        tempfile.TemporaryDirectory() as name,
        serving(serve, Path(name) / "esql.log") as esql,
        serving([*serve, "--admin-port", "0"], Path(name) / "admin.log") as admin,
        serving([arguments.node, str(HERE / "peer.js")], Path(name) / "node.log") as node,
    ):
        script = Path(name) / "load.lua"
        script.write_text(SAME_ORDER)
        compare({"esql": esql, "admin": admin, "node": node}, script, arguments.seconds, arguments.connections)
        script.write_text(NEW_NAMES)
        watch_memory(esql, script, arguments.messages, arguments.connections)


if __name__ == "__main__":
    main()
