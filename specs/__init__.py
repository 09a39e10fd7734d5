"""The example specs and their data. Installed as `netspec.examples`."""
