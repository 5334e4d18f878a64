"""The results of run.py as Markdown tables and as a chart."""

from statistics import geometric_mean

from kernels import DPEX, OPENCL, PRANGE, SCALES


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _pairs(results):
    """The ratios that are shown: a contender's time over a peer's."""
    ran = {name for result in results["kernels"] for name in result["seconds"]}
    pairs = [(device, OPENCL) for device in results["devices"]]
    pairs += [("host", PRANGE), (DPEX, OPENCL)]
    return [pair for pair in pairs if ran.issuperset(pair)]


def _ratios(rows, ours, peer):
    """None where a contender failed."""
    times = (row["seconds"] for row in rows)
    return [seconds[ours] / seconds[peer] if ours in seconds else None for seconds in times]


def _at_scale(results, scale):
    return [result for result in results["kernels"] if result["scale"] == scale]


def _kernel_table(results):
    small, large = (_at_scale(results, scale) for scale in SCALES)
    columns = [[_ratios(rows, *pair) for rows in (small, large)] for pair in _pairs(results)]

    def cell(ratios):
        return ", ".join("failed" if ratio is None else f"{ratio:.2f}" for ratio in ratios)

    rows = []
    for i, (usual, tenfold) in enumerate(zip(small, large, strict=True)):
        times = ", ".join(f"{1e3 * each['seconds']['host']:.3g}" for each in (usual, tenfold))
        cells = (cell(ratios[i] for ratios in column) for column in columns)
        rows.append([f"{usual['name']}, {usual['size']}", times, *cells])
    for title, summary in (("geometric mean", geometric_mean), ("worst", max)):
        cells = (cell(summary(filter(None, ratios)) for ratios in column) for column in columns)
        rows.append([f"**{title}**", "", *cells])
    return _table(["kernel", "host, ms", *map(" / ".join, _pairs(results))], rows)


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
    parts.append(_kernel_table(results))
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

    peer = _pairs(results)[0][1]
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    for axes, scale in zip(figure.subplots(1, 2, sharex=True, sharey=True), SCALES, strict=True):
        rows = _at_scale(results, scale)[::-1]
        names = dict.fromkeys(name for row in rows for name in row["seconds"] if name != peer)
        for name, marker in zip(names, "osx+^v", strict=False):
            kernels, ratios = [row["name"] for row in rows], _ratios(rows, name, peer)
            axes.plot(ratios, kernels, marker, label=name, fillstyle="none")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(xscale="log", xlabel=f"time / {peer} (lower is faster)")
        axes.set_title("usual size" if scale == 1 else f"{scale} times the work")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(names))
    figure.savefig(path, dpi=90)
