"""Tool schemas that every client accepts, and argument errors that name the way out."""

from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ocr_eval_mcp.errors import OcrError, describe_faults, did_you_mean

Json = dict[str, Any]


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _inlined(node: Any, definitions: Json, leave_out: tuple[str, ...]) -> Any:
    if isinstance(node, list):
        return [_inlined(item, definitions, leave_out) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    return {
        key: {name: _inlined(each, definitions, leave_out) for name, each in value.items()}
        if key == "properties"
        else _inlined(value, definitions, leave_out)
        for key, value in node.items()
        if key not in ("$ref", "$defs", "title", *leave_out)
    }


def input_schema(model: type[BaseModel]) -> Json:
    schema = model.model_json_schema(schema_generator=_Untitled)
    flat: Json = _inlined(schema, schema.get("$defs", {}), ())
    # A tool's own arguments come first, before those that it inherits.
    own = model.__annotations__
    flat["properties"] = dict(sorted(flat["properties"].items(), key=lambda item: item[0] not in own))
    return flat


def output_schema(model: type[BaseModel]) -> Json:
    schema = model.model_json_schema(schema_generator=_Untitled, mode="serialization")
    flat: Json = _inlined(schema, schema.get("$defs", {}), ("default", "description"))
    return flat


def parse_arguments[Model: BaseModel](model: type[Model], arguments: Json) -> Model:
    valid = list(model.model_fields)
    for name in arguments:
        if name not in valid:
            guess = did_you_mean(name.lower(), valid, 0)
            hint = f"{guess}The arguments are: {', '.join(valid) or 'none'}."
            raise OcrError("invalid_argument", f"Unknown argument '{name}'. {guess}".strip(), hint)
    try:
        # Some clients send null for an argument that they leave out.
        return model.model_validate({name: value for name, value in arguments.items() if value is not None})
    except ValidationError as error:
        raise OcrError(
            "invalid_argument", describe_faults(error), "Correct it as the tool's input schema says."
        ) from None
