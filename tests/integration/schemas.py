"""The JSON Schemas of docs/schema."""

import json

from driver import ROOT
from jsonschema import Draft202012Validator, RefResolver

FILES = {path.name: json.loads(path.read_text()) for path in ROOT.glob("docs/schema/*.json")}
SPEC, CONFIG = FILES["spec.schema.json"], FILES["config.schema.json"]


def definition(name):
    """A schema that stands for one entry of either file's $defs."""
    return {"$ref": next(f"{file}#/$defs/{name}" for file, schema in FILES.items() if name in schema["$defs"])}


def validator(schema):
    folder = (ROOT / "docs/schema").as_uri()
    store = {f"{folder}/{name}": content for name, content in FILES.items()}
    return Draft202012Validator(schema, resolver=RefResolver(f"{folder}/", schema, store=store))


def flattened(schema):
    """A schema's keywords over those of the definition that it refers to, with the properties of both."""
    if "$ref" not in schema:
        return schema
    base = flattened((SPEC["$defs"] | CONFIG["$defs"])[schema["$ref"].split("/")[-1]])
    return base | schema | {"properties": base.get("properties", {}) | schema.get("properties", {})}
