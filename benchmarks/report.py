"""The results of run.py as Markdown tables and as a chart."""

from itertools import cycle
from statistics import geometric_mean

from kernels import COPY, DPEX, OPENCL, PRANGE, SCALES
from peers import HALIDE, ISPC, TAICHI

BETTER = f"the better of {ISPC} and {HALIDE}"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _seconds(row):
    """By contender, with the better of the experts as one more."""
    seconds = row["seconds"]
    experts = [seconds[name] for name in (ISPC, HALIDE) if name in seconds]
    return seconds | ({BETTER: min(experts)} if experts else {})


def _pairs(results):
    """The ratios that are shown: a contender's time over a peer's."""
    ran = {name for result in results["kernels"] for name in result["seconds"]}
    pairs = [("host", BETTER)] if {ISPC, HALIDE} <= results["versions"].keys() else []
    others = [("host", peer) for peer in (ISPC, HALIDE, TAICHI, PRANGE)]
    others += [(name, OPENCL) for name in (*results["devices"], DPEX)]
    return pairs + [pair for pair in others if ran.issuperset(pair)]


def _ratios(rows, ours, peer):
    """None where either failed, or cannot express the kernel."""
    times = map(_seconds, rows)
    return [each[ours] / each[peer] if {ours, peer} <= each.keys() else None for each in times]


def _at_scale(results, scale):
    return [result for result in results["kernels"] if result["scale"] == scale]


def _share_of_peak(row, peak_flops):
    """The least time that the arithmetic or the traffic could take, over the host's."""
    arithmetic = row["work"]["flops"] / peak_flops[row["precision"]]
    least, bound = max((arithmetic, "FMA"), (row["seconds"][COPY], "copy"))
    return f"{least / row['seconds']['host']:.0%} {bound}"


def _kernel_table(results):
    small, large = (_at_scale(results, scale) for scale in SCALES)
    columns = [[_ratios(rows, *pair) for rows in (small, large)] for pair in _pairs(results)]

    def cell(ratios):
        figures = ["none" if ratio is None else f"{ratio:.2f}" for ratio in ratios]
        return "" if set(figures) == {"none"} else ", ".join(figures)

    def summed_up(summary, ratios):
        return summary(filter(None, ratios)) if any(ratios) else None

    rows = []
    for i, both in enumerate(zip(small, large, strict=True)):
        times = ", ".join(f"{1e3 * each['seconds']['host']:.3g}" for each in both)
        shares = ", ".join(_share_of_peak(each, results["peak flops"]) for each in both)
        cells = (cell(ratios[i] for ratios in column) for column in columns)
        rows.append([f"{both[0]['name']}, {both[0]['size']}", times, shares, *cells])
    for title, summary in (("geometric mean", geometric_mean), ("worst", max)):
        cells = (cell(summed_up(summary, ratios) for ratios in column) for column in columns)
        rows.append([f"**{title}**", "", "", *cells])
    return _table(["kernel", "host, ms", "share of peak", *map(" / ".join, _pairs(results))], rows)


def _about_the_peak(results):
    rates = " and ".join(f"{v * 1e-9:.0f} GFLOP/s in {k}" for k, v in results["peak flops"].items())
    return (
        f"The share of peak is the larger of two. FMA is against fused multiply-adds on all cores, "
        f"which reached {rates}. Copy is against a threaded copy of as many bytes as the kernel's "
        f"arrays hold, so a kernel that mostly reads can pass 100%.\n"
    )


def _other_rows(results):
    def compared(title, figures, unit, factor):
        *names, peer = figures
        for name in names:
            both = (f"{factor * figures[each]:.3g} {unit}" for each in (name, peer))
            ratio = f"{figures[name] / figures[peer]:.2f}"
            yield [f"{title}: {name}", next(both), f"{peer}: {next(both)}", ratio]

    for device, seconds in results["launch"].items():
        yield from compared(f"blocking launch on {device}", seconds, "µs", 1e6)
    if DPEX in results["first launch"]:
        yield from compared("first launch", results["first launch"], "ms", 1e3)
    yield from compared("import", results["import"], "ms", 1e3)
    rates = results["bandwidth"]
    for copy in (name for name in rates if name not in results["devices"]):
        figures = {name: rates[name] for name in (*results["devices"], copy)}
        yield from compared("triad beyond the caches", figures, "GB/s", 1e-9)
    for name, gains in results["speed-ups"].items():
        yield from compared(f"{name}, gain over one thread", gains, "times", 1)


def markdown(results):
    parts = [f"{name}: {description}\n" for name, description in results["devices"].items()]
    parts += [f"{name}: {version}\n" for name, version in results["versions"].items()]
    parts += [_kernel_table(results), _about_the_peak(results)]
    for device in results["devices"]:
        most = max(result["bytes"][device] for result in _at_scale(results, SCALES[-1]))
        parts.append(f"At the larger size, a launch on {device} added at most {most >> 10} KiB.\n")
    for result in results["kernels"]:
        for peer, problem in result["problems"].items():
            parts.append(f"{peer} failed on {result['name']}, {result['size']}: {problem}\n")
    if "launch" in results:
        parts.append(_table(["measure", "numba_rt", "peer", "ratio"], _other_rows(results)))
    return "\n".join(parts)


def draw_chart(results, path):
    from matplotlib.figure import Figure

    pairs = [pair for pair in _pairs(results) if BETTER not in pair]
    figure = Figure(figsize=(10, 7), layout="constrained")
    for axes, scale in zip(figure.subplots(1, 2, sharex=True, sharey=True), SCALES, strict=True):
        rows = _at_scale(results, scale)[::-1]
        kernels = [row["name"] for row in rows]
        for pair, marker in zip(pairs, cycle("os^x+vd"), strict=False):
            style = {"fillstyle": "full" if pair[1] in (ISPC, HALIDE) else "none", "alpha": 0.8}
            axes.plot(_ratios(rows, *pair), kernels, marker, label=" / ".join(pair), **style)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xscale("log", base=2)
        axes.set_xlabel("ratio of times (left of 1 is faster than the peer)")
        axes.set_title("usual size" if scale == 1 else f"{scale} times the work")
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:g}" if x >= 1 else f"1/{1 / x:g}")
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)
