"""`kernelwright schema`: the JSON Schema of kernelwright.toml, made from the verbs' parsers."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from kernelwright.cli import COMMANDS, TOOLS, verbs_of
from kernelwright.cli.options import add_output
from kernelwright.cli.project import FILE_NAME, VERSION
from kernelwright.cli.project.keys import Key, keys_of, project_verbs, shared_keys
from kernelwright.cli.session import Session

Schema = dict[str, Any]


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser, "the schema")


def run(options: Namespace, session: Session) -> None:
    tables = {"version": {"const": VERSION}, "check": _table(COMMANDS["check"], keys_of(("check",)))}
    jobs = {}
    for tool, about in TOOLS.items():
        tables[tool] = table = _table(about, shared_keys(tool))
        for verb in project_verbs(tool):
            jobs[f"{tool}.{verb}"] = _table(verbs_of(tool)[verb], keys_of((tool, verb)))
            job = {"$ref": f"#/definitions/{tool}.{verb}"}
            table["properties"][verb] = {"anyOf": [job, {"type": "array", "items": job}]}
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": FILE_NAME,
        "type": "object",
        "required": ["version"],
        "additionalProperties": False,
        "properties": tables,
        "definitions": jobs,
    }
    session.write(json.dumps(schema, indent=1) + "\n")


def _table(about: str, keys: dict[str, Key]) -> Schema:
    properties = {name: key.schema() for name, key in keys.items()}
    return {"description": about, "type": "object", "additionalProperties": False, "properties": properties}
