"""The pipeline c on emulated cores, beside the stored figures of TFLite Micro with CMSIS-NN."""

import json
import statistics
from typing import Any

from bench.measuring import Bench
from harness import SHARED, run_tflpipe, table

MOST_INSTRUCTIONS = {"cortex-m4": 0.65, "cortex-m55": 0.60}
MOST_RAM = 0.45
MOST_FLASH = 0.55
PEER = "TFLite Micro with CMSIS-NN"


def measure(row: dict[str, str], *settings: str) -> Any:
    model = SHARED / "models/tinyml" / f"{row['model']}.tflite"
    return json.loads(run_tflpipe("bench", model, "--set", f"cpu={row['cpu']}", *settings, "--json").stdout)


def compare(row: dict[str, str]) -> list[float]:
    """Prints the model's row of the table in docs/c.md, and gives its three ratios."""
    figures = measure(row)
    ours = figures["instructions"], figures["ram_bytes"], figures["flash_bytes"]
    peers = int(row["instructions"]), int(row["arena"]) + int(row["stack"]), int(row["flash"])
    ratios = [mine / theirs for mine, theirs in zip(ours, peers, strict=True)]
    cells = " | ".join(f"{mine:,} | {ratio:.2f}" for mine, ratio in zip(ours, ratios, strict=True))
    print(f"| `{row['model']}` | {row['cpu'].removeprefix('cortex-').upper()} | {cells} |", flush=True)
    return ratios


def run(bench: Bench) -> None:
    rows = table("reference/cortex-m.tsv")
    if not rows:
        return bench.skipped("plain C on Cortex-M", "the corpus is absent")
    for cpu, most_instructions in MOST_INSTRUCTIONS.items():
        ratios = [compare(row) for row in bench.sample([row for row in rows if row["cpu"] == cpu])]
        means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
        cells = " | ".join(f"| **{mean:.2f}**" for mean in means)
        print(f"| geometric mean | {cpu.removeprefix('cortex-').upper()} | {cells} |")
        targets = {"instructions": most_instructions, "RAM": MOST_RAM, "flash": MOST_FLASH}
        for (what, most), mean in zip(targets.items(), means, strict=True):
            bench.ratio(f"C on {cpu}: {what}, geometric mean", "", PEER, mean, most)
        bench.ratio(f"C on {cpu}: the worst ratio of any model", "", PEER, max(map(max, ratios)), 1)

        [row] = [row for row in rows if row["cpu"] == cpu and row["model"] == "mlperf_vww_96_int8"]
        least = measure(row, "--set", "ram=min")
        bench.amount(f"visual wake words on {cpu} with `ram=min`: RAM", least["ram_bytes"] / 1024, 40, " KiB")
        bench.ratio("its instructions", "", PEER, least["instructions"] / int(row["instructions"]), 1)
