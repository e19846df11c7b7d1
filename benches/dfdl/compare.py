"""Turns CSV and fixed-length EBCDIC records into JSON lines, with esql and with Python.

    python compare.py path/to/esql [MEGABYTES]

Needs orjson and GNU time. The two outputs are compared on a sample first. Times are those of the processor.
"""

import csv
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import orjson

HERE = Path(__file__).parent
RECORD_BYTES = 100
SAMPLE_RECORDS = 10_000
Record = dict[str, object]


def sample(kind: str) -> bytes:
    chance = random.Random(1)
    records = []
    for number in range(SAMPLE_RECORDS):
        customer = chance.choice(["Harbour Tools", "Bolts, Nuts & Co", "Northern Timber Ltd", "Café Müller", "Acme"])
        street = f"{chance.randrange(1, 999)} {chance.choice(['Station', 'Mill', 'Old Market'])} Road"
        city, status = chance.choice(["Leeds", "Rotterdam", "Lyon"]), chance.choice(["open", "shipped"])
        key, sku = 1_000_000 + number, f"SKU-{chance.randrange(99999):05}"
        quantity, cents = chance.randrange(1, 500), chance.randrange(1, 99999)
        if kind == "csv":
            quoted = f'"{customer}"' if "," in customer else customer
            records.append(f"{key},{quoted},{street},{city},{sku},{quantity},{cents / 100:.2f},{status}\r\n".encode())
        else:
            text = f"{key:010}{customer:24}{street:24}{city:16}{sku:10}{quantity:04}"
            records.append(text.encode("cp037") + bytes.fromhex(f"{cents:07}C") + f"{status:8}".encode("cp037"))
    return b"".join(records)


def read_csv(path: str) -> Iterator[Record]:
    with open(path, newline="", encoding="utf-8") as file:
        for key, customer, street, city, sku, quantity, price, status in csv.reader(file):
            yield {
                "id": int(key),
                "customer": customer,
                "street": street,
                "city": city,
                "sku": sku,
                "quantity": int(quantity),
                "price": float(price),
                "status": status,
            }


def read_ebcdic(path: str) -> Iterator[Record]:
    with open(path, "rb") as file:
        while block := file.read(1000 * RECORD_BYTES):
            decoded = block.decode("cp037")
            for start in range(0, len(block), RECORD_BYTES):
                text, packed = decoded[start : start + RECORD_BYTES], block[start + 88 : start + 92].hex()
                yield {
                    "id": int(text[:10]),
                    "customer": text[10:34].rstrip(),
                    "street": text[34:58].rstrip(),
                    "city": text[58:74].rstrip(),
                    "sku": text[74:84].rstrip(),
                    "quantity": int(text[84:88]),
                    "price": int(packed[:7]) / (-100 if packed[7] == "d" else 100),
                    "status": text[92:].rstrip(),
                }


def convert(kind: str, path: str) -> None:
    with open(sys.stdout.fileno(), "wb", buffering=1 << 18) as out:
        write, dumps, option = out.write, orjson.dumps, orjson.OPT_APPEND_NEWLINE
        for record in read_csv(path) if kind == "csv" else read_ebcdic(path):
            write(dumps(record, option=option))


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and megabytes of peak resident memory."""
    timed = ["time", "-f", "%U %S %M", *command]
    run = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    user, system, kilobytes = map(float, run.stderr.split()[-3:])
    return user + system, kilobytes / 1024


def compare(esql: str, megabytes: int, kind: str, path: Path) -> None:
    ours = [esql, "run", str(HERE), "--message", kind, "-i", str(path)]
    python = [sys.executable, __file__, "--convert", kind, str(path)]
    block = sample(kind)
    path.write_bytes(block)
    first, second = ([orjson.loads(line) for line in subprocess.check_output(c).splitlines()] for c in (ours, python))
    if first != second or len(first) != SAMPLE_RECORDS:
        sys.exit(f"{kind}: the outputs differ")
    with path.open("ab") as file:
        file.writelines(block for _ in range(megabytes * 10**6 // len(block)))
    (seconds, memory), (theirs, _) = measure(ours), measure(python)
    print(f"{kind}: esql {seconds:.2f} s in {memory:.0f} MB, Python {theirs:.2f} s, {theirs / seconds:.1f}x")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--convert", kind, path]:
            convert(kind, path)
        case [esql, *size]:
            with tempfile.TemporaryDirectory() as folder:
                for kind in ("csv", "ebcdic"):
                    compare(esql, int(size[0]) if size else 1000, kind, Path(folder, "input"))
        case _:
            sys.exit(__doc__)
