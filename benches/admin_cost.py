#!/usr/bin/env python3
"""What `esql serve --admin` costs a flow that does little for each message: it picks 1% of a file's small records."""

import argparse
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

FLOW = """wires = ["In -> Price -> Out"]
nodes.In = { type = "FileInput", inputDirectory = "in", recordDetection = "delimited", domain = "JSON" }
nodes.Price = { type = "Compute", module = "Price" }
nodes.Out = { type = "FileOutput", outputDirectory = "out", outputFilename = "all", recordDefinition = "delimited" }
"""
MODULE = """CREATE COMPUTE MODULE Price CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
    SET OutputRoot.JSON.Data.sku = InputRoot.JSON.Data.sku;
    SET OutputRoot.JSON.Data.cents = InputRoot.JSON.Data.quantity * InputRoot.JSON.Data.cents;
    RETURN MOD(InputLocalEnvironment.File.Record, 100) = 0;
END; END MODULE;
"""


def processor_seconds(esql: Path, records: str, options: list[str]) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {"app/F.flow.toml": FLOW, "app/f.esql": MODULE, "in/all": records}
        for path, text in {**files, "esql.toml": "files.settle-milliseconds = 0"}.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([esql, "serve", "app", "--until-idle", *options], cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        written = (folder / "out/mqsitransit/all").read_text().count("\n")
        if written != records.count("\n") // 100:
            raise SystemExit(f"{written} records were written")
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("esql", type=Path, help="the binary to time")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    records = "".join(
        f'{{"sku":"SKU-{n:07}","quantity":{n % 9},"cents":{n % 997}}}\n' for n in range(arguments.records)
    )
    esql = arguments.esql.resolve()
    pairs = [
        [processor_seconds(esql, records, it) for it in ([], ["--admin-port", "0"])] for _ in range(arguments.runs)
    ]
    off, on = (statistics.median(times) / arguments.records * 1e6 for times in zip(*pairs, strict=True))
    print(f"the median of {arguments.runs} runs, in us of CPU a record: {off:.3f} without statistics, {on:.3f} with")
    print(f"statistics cost {100 * (1 - off / on):.1f}% of throughput")


if __name__ == "__main__":
    main()
