"""Running Graphviz: the `dot` on PATH if it works, else the copy inside the pygraphviz wheel."""

import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from xml.sax.saxutils import escape

from renderer.errors import RenderError
from renderer.text import font_folder

# The wheel's C code ignores Ctrl-C, and a crash in it would take the caller along, so it gets a process.
_CHILD = """
import pickle, signal, sys, pygraphviz
signal.signal(signal.SIGINT, signal.SIG_IGN)
while sys.stdin.buffer.peek():
    dot, format, dpi = pickle.load(sys.stdin.buffer)
    graph = pygraphviz.AGraph(string=dot)
    graph.graph_attr["dpi"] = dpi
    picture = graph.draw(format=format, prog="nop2")
    sys.stdout.buffer.write(len(picture).to_bytes(8) + picture)
    sys.stdout.buffer.flush()
    graph.close()
"""
_ENVIRONMENT = ("FONTCONFIG_FILE", "PYTHONPATH")
_MOST_PICTURES = 200  # for one process, since Graphviz does not free all its memory
_FONTS = """<fontconfig>
<include ignore_missing="yes">{system}</include><dir>{ours}</dir><cachedir prefix="xdg">fontconfig</cachedir>
<match target="font"><edit name="hinting"><bool>false</bool></edit></match>
</fontconfig>"""
_LIBRARIES = (
    "on Debian or Ubuntu run: apt-get install libglib2.0-0 libx11-6 libxext6 libxrender1 libexpat1; "
    "on Fedora: dnf install glib2 libX11 libXext libXrender expat; or install Graphviz itself"
)


def paint(dot: str, format: str, dpi: float = 72) -> bytes:
    """The picture for a DOT text whose positions are pinned."""
    if program := shutil.which("dot"):
        # Distributions package Graphviz's plugins apart, so a system copy may lack one that the wheel has.
        with suppress(OSError):
            command = [program, f"-T{format}", f"-Gdpi={dpi:g}"]
            done = subprocess.run(command, input=dot.encode(), capture_output=True)
            if done.returncode == 0 and done.stdout:
                return done.stdout
    child = _idle.pop("child", None)  # so that no two threads share one
    child = child if child and child.is_usable else _Child()
    picture = child.paint(dot, format, dpi)
    _idle["child"] = child
    return picture


class _Child:
    """The wheel's Graphviz in a process that is kept, since starting one takes longer than most pictures."""

    def __init__(self) -> None:
        self._started_in, self._pictures = _circumstances(), 0
        self._folder = Path(tempfile.mkdtemp())
        # Adding matplotlib's fonts to the system's lets a machine with none draw text. Hinting is off
        # because it spaces the letters for a coarse screen, whatever the resolution.
        fonts = self._folder / "fonts.conf"
        system = os.environ.get("FONTCONFIG_FILE", "/etc/fonts/fonts.conf")
        fonts.write_text(_FONTS.format(system=escape(system), ours=escape(str(font_folder()))), "utf-8")
        command, env = [sys.executable, "-P", "-c", _CHILD], os.environ | {"FONTCONFIG_FILE": str(fonts)}
        with (self._folder / "errors").open("wb") as errors:
            try:
                self._process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=errors, env=env)
            except OSError as error:
                shutil.rmtree(self._folder)
                raise RenderError(_diagnosis(str(error), 1, "picture")) from None
        self._end = weakref.finalize(self, _end, self._process, self._folder, os.getpid())

    @property
    def is_usable(self) -> bool:
        is_fresh = self._started_in == _circumstances() and self._pictures < _MOST_PICTURES
        return is_fresh and self._process.poll() is None

    def paint(self, dot: str, format: str, dpi: float) -> bytes:
        process = self._process
        assert process.stdin and process.stdout
        self._pictures += 1
        try:
            with suppress(OSError):  # it has ended, and its errors say why
                pickle.dump((dot, format, f"{dpi:g}"), process.stdin)
                process.stdin.flush()
            size = int.from_bytes(process.stdout.read(8))
            if size and len(picture := process.stdout.read(size)) == size:
                return bytes(picture)
            with suppress(OSError):
                process.stdin.close()
            status = process.wait()
            raise RenderError(
                _diagnosis((self._folder / "errors").read_text(errors="replace"), status, format)
            )
        except BaseException:
            self._end()
            raise


_idle: dict[str, _Child] = {}


def _circumstances() -> tuple[int, list[str | None]]:
    """A process serves only the one that started it, and read its fonts and modules from that environment."""
    return os.getpid(), [os.environ.get(key) for key in _ENVIRONMENT]


def _end(process: subprocess.Popen[bytes], folder: Path, parent: int) -> None:
    if os.getpid() == parent:
        with suppress(OSError), process:
            process.kill()
        shutil.rmtree(folder, ignore_errors=True)


def _diagnosis(complaint: str, status: int, format: str) -> str:
    if missing := re.search(r"(\S+): cannot open shared object file", complaint):
        return f"Graphviz needs the system library {missing[1]}, which is missing; {_LIBRARIES}"
    if "No module named" in complaint:
        return 'drawing needs Graphviz; run: pip install "pygraphviz>=2", or put its dot program on PATH'
    cause = complaint.strip().rpartition("\n")[2] or f"exit status {status}"
    return f"Graphviz could not draw the {format} ({cause}); draw less with around or top, or save it as dot"
