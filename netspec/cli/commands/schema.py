import json

from netspec.cli.app import Call, command
from netspec.cli.results import Result


@command("schema")
def schema(call: Call) -> Result:
    """Print the JSON Schema with which editors complete and validate specs."""
    from netspec.spec.json_schema import json_schema

    document = json_schema()
    return Result(document, json.dumps(document, indent=2).splitlines())
