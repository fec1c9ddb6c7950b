"""CPU and peak memory of `label` and `send` on each format, on a file and one ten times as long.

    python -m benchmarks.files --data DIR

With --against-worker, sets `label` on a CSV file beside the worker on the same events.
Starts its own Kafka. Start-up, timed on a file of one row, is taken off the cost a row.
"""

import argparse
import csv
import gzip
import json
import os
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import pyarrow
import xlsxwriter
from pyarrow import parquet

from benchmarks.worker.race import race
from benchmarks.worker.texts import as_events, read_texts
from testbed.kafka import create_topic, running_broker
from testbed.postgres import PostgresServer

# The last has no ids, and dates that must be settled by reading the file twice.
FORMATS = ("csv", "tsv", "csv.gz", "jsonl", "json", "parquet", "xlsx", "spreadsheet.csv")
COMMANDS = ("label", "label --db", "send")
# Foreign and wrongly decoded, so that start-up covers all that is loaded when it is first needed.
_LONE_TEXT = "Bardzo dobry produkt, polecam kaÅ¼demu!!!"
_MEASURE = """
import resource, sys, time
from reviewstream.cli.main import build

def used():  # a workbook is read by a child
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

def seconds(path):
    started = used()
    build()([*sys.argv[3:], path], standalone_mode=False)
    return used() - started

_, start_up, whole = seconds(sys.argv[1]), seconds(sys.argv[1]), seconds(sys.argv[2])
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(whole - start_up, peak / (2**20 if sys.platform == "darwin" else 1024))
"""
# A child's peak memory starts at that of its parent, so a shell stands between.
_PYTHON = ("sh", "-c", '"$@"; exit $?', "sh", sys.executable)


def rows(texts, count, spreadsheet):
    start = datetime(2026, 1, 13)
    for n, text in enumerate(islice(cycle(texts), count)):
        moment = start + timedelta(seconds=7 * n)
        row = {"text": text, "rating": n % 5 + 1, "product": f"item-{n % 2000}"}
        if spreadsheet:
            yield row | {"date": f"{moment:%d/%m/%Y %H:%M}"}
        else:
            yield row | {"id": f"r-{n}", "created_at": f"{moment.isoformat()}Z"}


def write(path, texts, count):
    remaining = rows(texts, count, "spreadsheet" in path.name)
    first = next(remaining)
    if path.suffix == ".parquet":
        parquet.write_table(pyarrow.Table.from_pylist([first, *remaining]), path)
        return
    if path.suffix == ".xlsx":
        options = {"strings_to_urls": False, "strings_to_formulas": False, "constant_memory": True}
        with xlsxwriter.Workbook(path, options) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, first)
            sheet.write_row(1, 0, first.values())
            for number, row in enumerate(remaining, 2):
                sheet.write_row(number, 0, row.values())
        return
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="") as file:
        if "json" in path.suffix:
            opening, between, closing = ("[", ",\n", "]") if path.suffix == ".json" else "\n\n\n"
            file.write(opening + json.dumps(first))
            file.writelines(between + json.dumps(row) for row in remaining)
            file.write(closing)
        else:
            table = csv.DictWriter(file, first, delimiter="\t" if path.suffix == ".tsv" else ",")
            table.writeheader()
            table.writerow(first)
            table.writerows(remaining)


def measure(command, lone, path, brokers):
    """CPU seconds beyond those of the `lone` row, and peak megabytes."""
    flags = [*command.split(), "--source", "benchmark"]
    with tempfile.TemporaryDirectory() as scratch:
        if "--db" in flags:
            flags.insert(2, f"sqlite:///{scratch}/reviews.db")
        if "send" in flags:
            flags += ["--brokers", brokers, "--topic", create_topic(brokers)]
        else:
            flags += ["-o", os.devnull]
        done = subprocess.run(
            [*_PYTHON, "-c", _MEASURE, lone, path, *flags],
            capture_output=True,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def against_worker(data, rounds):
    """Medians. No text is repeated, and both sides' figures include their warm-up."""

    def worker(brokers, topic, url):
        flags = "--brokers", brokers, "--topic", topic, "--group", topic, "--db", url
        quiet = "--metrics-port", "0", "--log-level", "error"
        return [sys.executable, "-m", "reviewstream", "worker", *flags, *quiet]

    print("| texts | `label`, µs a row | the worker | ratio |\n" + "|---" * 4 + "|")
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_broker(Path(scratch)) as broker,
        PostgresServer(durable=True) as postgres,
    ):
        lone, path = Path(scratch, "lone.csv"), Path(scratch, "all.csv")
        write(lone, [_LONE_TEXT], 1)
        for kind in ("posts", "products"):
            events = as_events(read_texts(data, kind), kind)
            with path.open("w", newline="") as file:
                table = csv.DictWriter(file, json.loads(events[0][1]))
                table.writeheader()
                table.writerows(json.loads(value) for _, value in events)
            runs = [
                (
                    measure("label", lone, path, None)[0] / len(events) * 1e6,
                    race(worker, {}, events, broker, postgres).with_warm_up,
                )
                for _ in range(rounds)
            ]
            ours, theirs = map(median, zip(*runs, strict=True))
            print(f"| {kind} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--rows", type=int, default=20_000, help="of the shorter file")
    parser.add_argument("--formats", nargs="+", default=FORMATS, choices=FORMATS)
    parser.add_argument("--commands", nargs="+", default=COMMANDS[::2], choices=COMMANDS)
    parser.add_argument("--against-worker", type=int, metavar="ROUNDS")
    arguments = parser.parse_args()
    if arguments.against_worker:
        against_worker(arguments.data, arguments.against_worker)
        return
    texts = read_texts(arguments.data, "posts")
    sizes = arguments.rows, 10 * arguments.rows
    short, long = (f"{size:,} rows" for size in sizes)
    print(f"| command | format | µs a row, {short} | {long} | peak MB, {short} | {long} |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch, running_broker(Path(scratch)) as broker:
        lone = Path(scratch, "lone.csv")
        write(lone, [_LONE_TEXT], 1)
        for name in arguments.formats:
            paths = [Path(scratch, f"{size}.{name}") for size in sizes]
            for path, size in zip(paths, sizes, strict=True):
                write(path, texts, size)
            for command in arguments.commands:
                runs = [measure(command, lone, path, broker.address) for path in paths]
                seconds, peaks = zip(*runs, strict=True)
                costs = [spent / size * 1e6 for spent, size in zip(seconds, sizes, strict=True)]
                figures = " | ".join(f"{figure:.0f}" for figure in (*costs, *peaks))
                print(f"| `{command}` | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
