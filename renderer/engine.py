"""Running Graphviz: the `dot` on PATH if it works, else the copy inside the pygraphviz wheel."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from renderer.errors import RenderError
from renderer.text import font_folder

# The wheel's C code ignores Ctrl-C, and a crash in it would take the caller along, so it gets a process.
_CHILD = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
graph.graph_attr["dpi"] = sys.argv[2]
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="nop2"))
"""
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
        done = _run([program, f"-T{format}", f"-Gdpi={dpi:g}"], dot)
        if done.returncode == 0 and done.stdout:
            return done.stdout
    with tempfile.TemporaryDirectory() as folder:
        # Adding matplotlib's fonts to the system's lets a machine with none draw text. Hinting is off
        # because it spaces the letters for a coarse screen, whatever the resolution.
        fonts = Path(folder, "fonts.conf")
        system = os.environ.get("FONTCONFIG_FILE", "/etc/fonts/fonts.conf")
        fonts.write_text(_FONTS.format(system=escape(system), ours=escape(str(font_folder()))), "utf-8")
        done = _run([sys.executable, "-P", "-c", _CHILD, format, f"{dpi:g}"], dot, FONTCONFIG_FILE=str(fonts))
    if done.returncode or not done.stdout:
        raise RenderError(_diagnosis(done.stderr.decode(errors="replace"), done.returncode, format))
    return done.stdout


def _run(command: list[str], dot: str, **settings: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=dot.encode(), capture_output=True, env=os.environ | settings)
    except OSError as error:
        return subprocess.CompletedProcess(command, 1, b"", str(error).encode())


def _diagnosis(complaint: str, status: int, format: str) -> str:
    if missing := re.search(r"(\S+): cannot open shared object file", complaint):
        return f"Graphviz needs the system library {missing[1]}, which is missing; {_LIBRARIES}"
    if "No module named" in complaint:
        return 'drawing needs Graphviz; run: pip install "pygraphviz>=2", or put its dot program on PATH'
    cause = complaint.strip().rpartition("\n")[2] or f"exit status {status}"
    return f"Graphviz could not draw the {format} ({cause}); draw less with around or top, or save it as dot"
