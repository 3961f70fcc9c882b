"""A wheel's software bill of materials, in CycloneDX 1.6 (see PEP 770)."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from packaging import requirements, utils

from wheels import compiled_in


def _component(name: str, **fields: Any) -> dict[str, Any]:
    return {"type": "library", "bom-ref": name, "name": name, **fields}


def _licensed(expression: str) -> list[dict[str, str]]:
    return [{"expression": expression}]


def _required(text: str) -> dict[str, Any]:
    # The installer chooses the version, so only the range is known.
    wanted = requirements.Requirement(text)
    return _component(
        utils.canonicalize_name(wanted.name),
        scope="required",
        properties=[{"name": "jaxforge:requires", "value": text}],
    )


def _dump(document: Mapping[str, Any]) -> bytes:
    return (json.dumps(document, indent=1) + "\n").encode()


def document(
    name: str,
    version: str,
    requires: Sequence[str],
    included: Sequence[compiled_in.Component],
) -> bytes:
    """It has no serial number or time, so that the same wheel gives the same bytes."""
    components = [_required(text) for text in requires]
    components += [
        _component(c.name, version=c.version, licenses=_licensed(c.license))
        for c in included
    ]
    own = _component(name, version=version, licenses=_licensed("Apache-2.0"))
    return _dump(
        {
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "version": 1,
            "metadata": {"component": own},
            "components": components,
            "dependencies": [
                {"ref": name, "dependsOn": [c["bom-ref"] for c in components]}
            ],
        }
    )


def stamp(old: bytes, version: str, commit: str, pins: Mapping[str, str]) -> bytes:
    """The document of a wheel whose version and exact requirements have changed."""
    bill = json.loads(old)
    bill["metadata"]["component"]["version"] = version
    if commit:
        bill["metadata"]["properties"] = [{"name": "jaxforge:commit", "value": commit}]
    bill["components"] = [
        _required(pins[c["name"]]) if c["name"] in pins else c
        for c in bill["components"]
    ]
    return _dump(bill)
