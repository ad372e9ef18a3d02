"""The subpix-batch command."""

from __future__ import annotations

import argparse
import json
import re
import sys
import warnings
from collections import Counter
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._call import Workflow
from ._errors import InputError
from ._names import split_name
from ._pair_list import read_pairs

if TYPE_CHECKING:
    from .cluster import Outcome

_JOBS = ("offsets", "coregister")
_NOT_FOR_A_BATCH = ("unmerged", "resume")


def _own_parser(add_help: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "subpix-batch",
        usage="%(prog)s PAIRS [options]",
        description="Runs a job on each pair of a table, on a Dask cluster, unless its output is up to date.",
        epilog="Exit status: 0 no pair failed, 1 some did, 2 bad usage or input.",
        add_help=add_help,
        allow_abbrev=False,
    )
    parser.add_argument("--job", choices=_JOBS, default=_JOBS[0], help="Its flags follow [offsets]")
    return parser


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, Workflow]:
    call = Workflow(_own_parser(False).parse_known_args(arguments)[0].job)
    parser = _own_parser(True)
    parser.add_argument(
        "pairs",
        metavar="PAIRS",
        type=Path,
        help="A CSV with the columns reference, secondary, output, and any flag's name",
    )
    parser.add_argument(
        "--output-dir",
        type=Path,
        metavar="FOLDER",
        help="For pairs with no output, as REFERENCE_SECONDARY.tif",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Such as tcp://host:8786 [a local cluster]")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="Of the local cluster [one a GPU, or one for four cores]"
    )
    parser.add_argument("--json", action="store_true", help="Print every outcome as JSON, at the end")
    parser.add_argument("--quiet", action="store_true", help="Print only failures, warnings and any JSON")
    groups: dict[str, Any] = {}
    for keyword, option in call.options.items():
        # Each pair names its own images and outputs.
        if option.positional or option.takes("output") or keyword in _NOT_FOR_A_BATCH:
            continue
        meaning, default, group = call.job.help(option.name, in_flags=True)
        text = meaning + (f" [{default}]" if default else "")
        kind: dict[str, Any] = (
            {"action": "store_true"}
            if option.takes("on_off")
            else {"metavar": option.placeholder.replace("[", "{").replace("]", "}")}
        )
        if group not in groups:
            groups[group] = parser.add_argument_group(group or None)
        groups[group].add_argument(
            f"--{option.name}",
            default=argparse.SUPPRESS,
            help=text.replace("%", "%%") if group else argparse.SUPPRESS,
            **kind,
        )
    # argparse would take a value such as -2,3 for a flag.
    words: list[str] = []
    for word in arguments:
        words.append(f"{words.pop()}={word}" if words and re.match(r"-[\d.]", word) else word)
    args = parser.parse_args(words)
    if args.workers is not None and (args.scheduler or args.workers < 1):
        parser.error("--workers takes a number from 1 up, and is only for a local cluster")
    return args, call


def _stem(name: str) -> str:
    """Keep what tells apart the images of one file, as in GTIFF_DIR:2:a.tif."""
    before, path, after = split_name(name, Path())
    return Path(before + Path(path).name + after).stem


def _run(args: argparse.Namespace, call: Workflow) -> int:
    from . import cluster

    with warnings.catch_warnings(record=True, action="always") as remarks:
        rows = read_pairs(args.pairs, call.options)
    for remark in remarks:
        print(f"subpix-batch: warning: {remark.message}", file=sys.stderr)
    pairs = []
    for row in rows:
        reference, secondary, output = row.pop("reference"), row.pop("secondary"), row.pop("output", None)
        if output is None and args.output_dir is None:
            raise InputError(
                f"{args.pairs}: {reference} has no output; add that column, or give --output-dir"
            )
        output = output or args.output_dir / f"{_stem(reference)}_{_stem(secondary)}.tif"
        pairs.append(cluster.Pair(reference, secondary, output, row))

    def tell(outcome: Outcome) -> None:
        name = outcome.pair.output
        if outcome.status == "failed":
            print(f"subpix-batch: failed: {name}: {outcome.error}", file=sys.stderr)
        elif not (args.quiet or args.json):
            again = f" (again, since {outcome.change})" if outcome.change else ""
            print(f"{outcome.status}: {name}{again}", flush=True)
        for warning in outcome.summary.get("warnings", ()):
            print(f"subpix-batch: warning: {name}: {warning}", file=sys.stderr)

    options = {keyword: value for keyword, value in vars(args).items() if keyword in call.options}
    with cluster.local_client(args.workers) if args.workers else nullcontext(args.scheduler) as client:
        outcomes = cluster.run_pairs(
            pairs, job=args.job, client=client, on_outcome=tell, protect=[args.pairs], **options
        )
    counts = Counter(outcome.status for outcome in outcomes)
    if args.json:
        listed = [
            {
                **vars(one.pair),
                "status": one.status,
                "error": one.error,
                "change": one.change,
                "summary": one.summary,
            }
            for one in outcomes
        ]
        print(json.dumps(listed, indent=2, default=str))
    elif not args.quiet:
        print(f"{counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed")
    return int(counts["failed"] > 0)


def main() -> int:
    args, call = _parse(sys.argv[1:])
    try:
        if find_spec("distributed") is None:
            raise InputError("Dask is missing; install it with: pip install 'subpix[dask]'")
        return _run(args, call)
    except (InputError, OSError) as error:
        print(f"subpix-batch: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("subpix-batch: stopped; run it again to go on", file=sys.stderr)
        return 130
