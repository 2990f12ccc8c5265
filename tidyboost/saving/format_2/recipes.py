"""Steps of format 1 fill no unknown level, and change the units of no column."""

from typing import Any


def migrate(node: dict[str, Any]) -> dict[str, Any]:
    """Add the field, and the new parts of some states."""
    if node["type"] != "learned_step" or "fields" not in node:
        return node
    fields, empty = node["fields"], {"type": "dict", "value": []}
    fields["fills"] = empty
    match fields["operation"]["type"]:
        case "step_impute_linear":
            fields["state"]["value"].append(["averaged", []])
        case "step_impute_bag":
            fields["state"]["value"].append(["rescalings", empty])
        case "step_YeoJohnson" | "step_BoxCox":
            for entry in fields["state"]["value"]:
                entry[1] = None if entry[1] is None else [entry[1], 0.0]
        case "step_mutate":
            for _, result in fields["state"]["value"]:
                result[2] = {**empty, "value": [[name, False] for name in result[2]["value"]]}
    return node
