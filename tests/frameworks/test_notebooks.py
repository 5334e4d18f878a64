"""A real IPython kernel, started twice."""

import os
import re
import sys
import time
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from framework_support import framework, require

HELPERS = """\
@rt.device_func
def pick(x, i):
    return x[i]  # <b>$a$ & "b"</b>
"""
KERNELS = """\
@rt.kernel
def gather(item, x, where, out):
    i = item.get_id(0)
    if where[i] == -7:
        raise ValueError("<no sevens>")
    out[i] = pick(x, where[i])

@rt.kernel
def greet(item, x):
    print("hello from", x[item.get_id(0)])

@rt.kernel
def spin(item, x):
    while x[1] == 0:
        x[0] = x[0] * 0.5 + 1
"""
SET_UP = """
import numpy as np, numba_rt as rt
from numba_rt.backends.host.driver import HostDriver

x, out, compiled = np.arange(4.0), np.zeros(4), []
compile_code = HostDriver.compile
HostDriver.compile = lambda *args: compiled.append(args[1].name) or compile_code(*args)
"""


class Notebook:
    def __init__(self, folder):
        require("ipykernel")
        self.manager = framework("jupyter_client").KernelManager(
            transport="ipc", connection_file=str(folder / "connection.json"), ip=str(folder / "k")
        )
        self.manager.kernel_spec.argv[0] = sys.executable
        self.manager.start_kernel(env=os.environ | {"IPYTHONDIR": str(folder)}, cwd=folder)
        self.client = self.manager.client()

    def __enter__(self):
        self.client.start_channels()
        self.client.wait_for_ready(120)
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, code, on_text=None):
        cell = SimpleNamespace(text="", shown={}, error=None)

        def note(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                cell.text += content["text"]
                if on_text:
                    on_text()
            elif kind == "execute_result":
                cell.shown = content["data"]
            elif kind == "error":
                cell.error = f"{content['ename']}: {content['evalue']}"

        reply = self.client.execute_interactive(
            code, output_hook=note, timeout=200, stop_on_error=False
        )
        cell.number = reply["content"]["execution_count"]
        return cell

    def interrupt_soon(self):
        time.sleep(0.3)
        self.manager.interrupt_kernel()


def read(cell):
    """The tags of what it shows, and the text of each row of a table."""
    tags, rows, parser = set(), [], HTMLParser()

    def start(tag, _):
        tags.add(tag)
        if tag in ("tr", "p", "pre"):
            rows.append([])
        if tag in ("td", "th", "p", "pre"):
            rows[-1].append("")

    def add(text):
        rows[-1][-1] += text

    parser.handle_starttag, parser.handle_data = start, add
    parser.feed(cell.shown["text/html"])
    return tags, rows


def define_and_check(notebook, helpers, kernels):
    """Returns what was compiled, and the cell and the line of `pick`."""
    assert notebook.run(SET_UP).error is None
    cells = notebook.run(helpers), notebook.run(kernels)
    pick = cells[0].number, helpers[: helpers.index("return x")].count("\n") + 1
    sevens = cells[1].number, kernels[: kernels.index("raise")].count("\n") + 1

    cell = notebook.run("gather[4](x, np.array([3, 2, 1, 0]), out); out.tolist()")
    assert cell.shown["text/plain"] == "[3.0, 2.0, 1.0, 0.0]"
    error = notebook.run("gather[4](x, np.array([0, 9, 1, 0]), out)").error
    assert error.startswith("IndexError: index 9 ")
    assert 'File "<Cell In[{}]>", line {}, in pick\n    return x[i]'.format(*pick) in error
    error = notebook.run("gather[4](x, np.array([0, -7, 1, 0]), out)").error
    assert 'File "<Cell In[{}]>", line {}, in gather\n    raise'.format(*sevens) in error
    # A range that is longer than its arrays runs a fallback.
    error = notebook.run("gather[5](x, np.array([0, 1, 1, 0]), out)").error
    assert f'File "<Cell In[{sevens[0]}]>", line {sevens[1] - 1}, in gather' in error
    types = notebook.run("gather.inspect_types()").text
    assert "raise ValueError" in re.split(r"LINE \d+", types.split(f"LINE {sevens[1]} ")[1])[0]
    assert notebook.run("greet[1](x[2:])").text == "hello from 2.0\n"
    cell = notebook.run("compiled + ['typed'] * len(gather._specialiser.function.overloads)")
    return cell.shown["text/plain"], pick


def check_display(notebook, pick):
    cell = notebook.run("gather.compile_for(4, x, np.arange(4), out).speed_report")
    tags, rows = read(cell)
    line = 'return x[i]  # <b>$a$ & "b"</b>'
    assert "b" not in tags and [f"<Cell In[{pick[0]}]>", str(pick[1]), "pick", line] in rows
    assert 'File "<Cell In[{}]>", line {}, in pick'.format(*pick) in cell.shown["text/plain"]

    cell = notebook.run("with rt.profile() as p:\n    gather[4](x, np.arange(4), out)\np")
    heading, row = read(cell)[1]
    assert heading[:2] == ["name", "count"] and row[:2] == ["gather", "1"]

    large = "rt.to_device(np.arange(10**6).reshape(1000, 1000), device='host')"
    heading, columns, *rows = read(notebook.run(large))[1]
    assert "int64, shape (1000, 1000)" in heading[0] and "host" in heading[0]
    assert columns == ["", *"0 1 2 3 4 … 995 996 997 998 999".split()]
    for label, *cells in rows:
        assert cells == [
            "…" if "…" in (label, j) else str(1000 * int(label) + int(j)) for j in columns[1:]
        ]
    assert [row[0] for row in rows] == columns[1:]

    notebook.run("cube = np.arange(8000).reshape(20, 20, 20)")
    expected = notebook.run("print(np.array2string(cube, separator=', ', edgeitems=2))").text
    assert read(notebook.run("rt.asarray(cube)"))[1][1] == [expected.rstrip()]
    tags, rows = read(notebook.run("rt.asarray(np.ones(1, [('<i>', 'i4'), ('b', 'f4')]))"))
    assert "i" not in tags and "'<i>'" in rows[0][0] and rows[2] == ["", "(1, 1.)"]
    for shape in (), 0, (3, 0), (2,) * 16:
        assert "shape" in read(notebook.run(f"rt.asarray(np.ones({shape}))"))[1][0][0]


def check_interrupting(notebook):
    notebook.run("spin[1](np.ones(2))")
    code = "print('spinning', flush=True, end=''); spin[1](np.zeros(2))"
    assert notebook.run(code, notebook.interrupt_soon).error.startswith("KeyboardInterrupt")
    assert notebook.run("greet[1](x[3:])").text == "hello from 3.0\n"


@pytest.mark.slow
def test_a_notebook_and_its_restart(tmp_path_factory):
    with Notebook(tmp_path_factory.mktemp("nb")) as notebook:
        compiled, first = define_and_check(notebook, HELPERS, KERNELS)
        assert compiled == "['gather', 'gather', 'greet', 'typed']"
        check_interrupting(notebook)

    with Notebook(tmp_path_factory.mktemp("nb")) as notebook:
        notebook.run("'Each cell has another number.'")
        compiled, pick = define_and_check(notebook, "y = 1\n" * 3 + HELPERS, "y = 2\n" + KERNELS)
        assert compiled == "[]" and pick == (first[0] + 1, first[1] + 3)
        check_display(notebook, pick)
