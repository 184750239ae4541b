"""What follows from the declarations: pasteable blocks, the reference page and the steering's JSON Schema."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from pipeline.model.declarations import Declaration, Flag, Histogram, declarations, declared_as, settings_model
from pipeline.model.processor import Processor
from pipeline.steering.constants import escape
from pipeline.steering.yaml_file import dump_yaml

type Types = Mapping[str, type[Processor]]
_LIMITS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤", "min_length": "length ≥", "max_length": "length ≤"}
_CONSTANT = {"type": "string", "pattern": r"\$\{"}


def description(cls: type[Processor]) -> str:
    return inspect.cleandoc(cls.__doc__ or "")


def summary(cls: type[Processor]) -> str:
    return " ".join(description(cls).partition("\n\n")[0].split())


def _default(declared: Declaration) -> str:
    value = escape(to_jsonable_python(declared.default, fallback=repr))
    return dump_yaml([value], flow=True).strip()[1:-1]


def _kind(schema: Mapping[str, Any]) -> str:
    """A JSON Schema in a few words."""
    if options := schema.get("anyOf"):
        return " or ".join(map(_kind, options))
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return " or ".join(map(str, choices))
    if items := schema.get("prefixItems"):
        return f"[{', '.join(map(_kind, items))}]"
    if schema.get("type") == "array":
        return f"list of {_kind(schema.get('items', {}))}"
    return {"object": "mapping", "string": "text", None: "value"}.get(schema.get("type"), schema.get("type", ""))


def _parameters(cls: type[Processor], prefix: str = "#/$defs/") -> dict[str, Any]:
    return settings_model(cls).model_json_schema(ref_template=prefix + "{model}")


def _facts(declared: Declaration, schema: Mapping[str, Any]) -> str:
    roles = {
        "parameter": _kind(schema),
        "input": f"{'optional ' * declared.optional}input of {declared.collection_type}",
        "output": f"output{' subset' * declared.subset} of {declared.collection_type}",
    }
    limits = [f"{sign} {declared.limits[key]}" for key, sign in _LIMITS.items() if key in declared.limits]
    constant = f"follows the constant {declared.constant}" if declared.constant else ""
    return ", ".join(filter(None, [roles.get(declared.role, declared.role), declared.unit, *limits, constant]))


def _extras(cls: type[Processor]) -> list[str]:
    flags = [f"Flag `{name}`: {flag.help}" for name, flag in declared_as(cls, Flag).items()]
    return flags + [f"Histogram `{name}`: {made.label}" for name, made in declared_as(cls, Histogram).items()]


def block(name: str, cls: type[Processor]) -> str:
    """For pasting under `processors:`. A value that follows a constant is commented out, so that it still does."""
    lines = [f"# {line}".rstrip() for line in (*description(cls).splitlines(), *_extras(cls))]
    lines += [f"{cls.__name__}:", f"  type: {name}"]
    schemas = _parameters(cls)["properties"]
    for key, declared in declarations(cls).items():
        lines.append(f"  # {' '.join(declared.help.split())} ({_facts(declared, schemas[key])})".replace("#  ", "# "))
        if declared.default is ...:
            lines.append(f"  {key}:   # required")
        else:
            lines.append(f"  {'# ' * bool(declared.constant)}{key}: {_default(declared)}")
    return "\n".join(f"  {line}" for line in lines)


def reference_page(types: Types) -> str:
    def row(*cells: str) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    lines = ["# Processors", "", "`makaira reference docs` writes this page from the processors' declarations."]
    lines += ["`makaira describe TYPE` prints one of them as a block for a [steering file](steering.md).", ""]
    lines += [row("Type", "What it does"), "|---|---|"]
    lines += [row(f"[{name}](#{name.lower()})", summary(cls)) for name, cls in types.items()]
    for name, cls in types.items():
        lines += [
            "",
            f"## {name}",
            "",
            description(cls),
            "",
            row("Key", "Default", "Type", "Meaning"),
            "|---" * 4 + "|",
        ]
        schemas = _parameters(cls)["properties"]
        for key, declared in declarations(cls).items():
            default = "required" if declared.default is ... else f"`{_default(declared)}`"
            lines.append(row(f"`{key}`", default, _facts(declared, schemas[key]), declared.help))
        lines += [line for extra in _extras(cls) for line in ("", extra)]
    return "\n".join(lines) + "\n"


def _or_constant(schema: Mapping[str, Any]) -> dict[str, Any]:
    """`${name}` may stand for any value or item, and a single value for a list of one."""
    notes = {key: schema[key] for key in ("description", "default") if key in schema}
    inner = {key: value for key, value in schema.items() if key not in ("title", *notes)}
    if "anyOf" in inner:
        return notes | {"anyOf": [part for option in inner["anyOf"] for part in _or_constant(option)["anyOf"]]}
    for key in ("items", "additionalProperties"):
        if isinstance(inner.get(key), dict):
            inner[key] = _or_constant(inner[key])
    if "prefixItems" in inner:
        inner["prefixItems"] = list(map(_or_constant, inner["prefixItems"]))
    single = [item] if (item := schema.get("items", {})).get("type") in ("string", "number", "integer") else []
    return notes | {"anyOf": [inner, *single, {"$ref": "#/$defs/constant"}]}


def steering_schema(types: Types) -> dict[str, Any]:
    def noted(text: str, schema: dict[str, Any]) -> dict[str, Any]:
        return _or_constant({"description": text, **schema})

    text, steps = {"type": "string"}, {"$ref": "#/$defs/steps"}
    texts, count = {"type": "array", "items": text}, {"type": "integer", "minimum": 0}
    condition = {"description": "A condition on constants and flags.", "type": ["string", "boolean"]}
    level = noted("debug, info, warning, error or silent.", text)
    branch: dict[str, Any] = {"type": "object", "properties": {"if": condition, "then": steps, "else": steps}}
    branch |= {"required": ["if", "then"], "additionalProperties": False}
    common = {"type": {"anyOf": [{"enum": list(types)}, text]}, "if": condition, "log_level": level}
    common |= {side: noted(f"Run it just {side} this processor or group.", text) for side in ("before", "after")}
    definitions: dict[str, Any] = {
        "constant": _CONSTANT,
        "steps": {"anyOf": [text, branch, {"type": "array", "items": steps}]},
    }
    cases = []
    for name, cls in types.items():
        model = _parameters(cls, f"#/$defs/{name}.")
        definitions |= {f"{name}.{key}": value for key, value in model.get("$defs", {}).items()}
        properties = dict.fromkeys(common, True) | {key: _or_constant(s) for key, s in model["properties"].items()}
        own = {"description": summary(cls), "properties": properties, "additionalProperties": False}
        cases.append({"if": {"properties": {"type": {"const": name}}, "required": ["type"]}, "then": own})
    processor = {"type": ["object", "null"], "properties": common, "allOf": cases}
    group = {"type": "object", "properties": {"execute": steps, "if": condition, "log_level": level}}
    properties = {
        "include": {"description": "Steering files, shipped names or sections of files that this one builds on."},
        "plugins": noted("Python files or modules with processors.", texts),
        "constants": {"description": "Values for ${name}.", "type": ["object", "null"]},
        "processors": {"description": "A block for each.", "type": "object", "additionalProperties": processor},
        "groups": {"description": "Members and shared parameters.", "type": "object", "additionalProperties": group},
        "execute": {"description": "The processors and groups to run, in order.", **steps},
        "input": noted("Event files, patterns or lists of files.", texts),
        "seed": noted("Of all random numbers.", count),
        "skip": noted("Events to leave out at the start.", count),
        "max_events": noted("The most events to process.", {"anyOf": [count, {"type": "null"}]}),
        "shard": noted("I/N: part I of N of the input, counted from 0.", {"type": ["string", "null"]}),
        "log_level": level,
        "histograms": noted("The ROOT file for histograms.", {"type": ["string", "null"]}),
        "encodings": noted("Cell encodings by collection.", {"type": "object", "additionalProperties": text}),
        "table": noted("How a plain table is cut into events.", {"type": "object"}),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Makaira steering",
        "type": "object",
        "properties": properties,
        "patternProperties": {r"^\.": True},
        "additionalProperties": False,
        "$defs": definitions,
    }
