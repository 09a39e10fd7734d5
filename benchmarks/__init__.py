"""Time netspec beside its peers. See README.md."""
