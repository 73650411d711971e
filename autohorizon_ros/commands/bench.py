"""`autohorizon bench`."""

from autohorizon_ros.bench.comparison import compare
from autohorizon_ros.bench.workload import Workload
from autohorizon_ros.commands import Options, Outcome


def main(options: Options) -> Outcome:
    quick = options.pop("quick", False)
    figures = compare(Workload.parse(options, "options"), quick)
    floor, memory, compiling = figures["floor"], figures["peak_gib"], figures["compile_seconds"]
    lines = [
        f"{figures['device']}, JAX {figures['jax']}: " + ", ".join(f"{k} {v}" for k, v in figures["workload"].items()),
        f"{'':10}{'median ms':>12}{'p99 ms':>12}{'calls':>7}{'speed-up':>10}",
        *(
            f"{name:10}{ms['median']:12.1f}{ms['p99']:12.1f}{ms['calls']:7}{figures['speedups'][name]:10.2f}"
            for name, ms in figures["ms"].items()
        ),
        f"floor: {floor['ms']:.1f} ms, for {floor['gflop']:.0f} GFLOP at a measured {floor['gflop_per_second']:.0f} "
        f"GFLOP/s and {floor['gb_per_second']:.0f} GB/s",
        f"peak memory: {memory['ours']:.1f} GiB, and stock {memory['stock']:.1f}",
        f"largest difference from stock's actions, in normalised units: {figures['max_difference']:.2g}",
        f"recompilations after ready: {figures['recompilations']}",
    ]
    if not quick:
        lines += [
            "RMS error against float32: {ours:.2g}, and stock {stock:.2g}".format(**figures["rms_error"]),
            f"compiling: {compiling['first']:.1f} s, and {compiling['second']:.1f} s with a warm cache",
        ]
    return Outcome("\n".join(lines), figures)
