import gc
import json
import time
from contextlib import suppress
from typing import Annotated

import typer

from netspec.cli.app import Call, command
from netspec.cli.options import SpecPath
from netspec.cli.results import Result, say
from netspec.files import file_error


@command("design")
def design(
    call: Call,
    spec: SpecPath,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Default: any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> Result:
    """Edit, simulate and train a spec in the browser. A file that does not exist starts an empty design."""
    import webbrowser

    from netspec.designer.server import serving
    from netspec.formats import is_spec

    if not is_spec(spec):
        hint = "make one first: netspec convert IN OUT.toml"
        raise file_error(spec, "the designer edits only specs", hint)
    with serving(spec, variant=call.variant, set=call.changes or (), port=port) as url:
        # A large graph is many small objects, and by default the collector takes a fifth of each edit's time.
        gc.freeze()
        gc.set_threshold(10_000)
        say(f"Designing {spec} at {url}\nPress Ctrl-C to stop.")
        if call.as_json:  # a program needs the address while the server runs
            print(json.dumps({"file": str(spec), "url": url, "problems": []}), flush=True)
        with suppress(KeyboardInterrupt):
            if browser:
                webbrowser.open(url)
            while True:
                time.sleep(60)
    raise typer.Exit
