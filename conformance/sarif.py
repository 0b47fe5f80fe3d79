"""Validate a check's SARIF against the OASIS schema: `sarif.py SCHEMA ops check YAML_DIR`."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema

schema, *command = sys.argv[1:]
result = subprocess.run(["kernelwright", *command, "--format", "sarif"], stdout=subprocess.PIPE, check=False)
log = json.loads(result.stdout)
jsonschema.validate(
    log, json.loads(Path(schema).read_text("utf-8")), format_checker=jsonschema.FormatChecker()
)
print(f"valid, with {len(log['runs'][0]['results'])} results")
