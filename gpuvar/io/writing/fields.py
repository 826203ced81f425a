"""What every output format needs to know of a table's columns."""

import json

import pyarrow as pa


def notes(field: pa.Field) -> dict[str, str]:
    """The column's unit and description, where it has them."""
    metadata = field.metadata or {}
    return {
        k: metadata[k.encode()].decode()
        for k in ("unit", "description")
        if metadata.get(k.encode())
    }


def decoded(table: pa.Table) -> pa.Table:
    """The table with plain values in place of dictionary codes."""
    if not any(map(pa.types.is_dictionary, table.schema.types)):
        return table
    fields = [
        f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f
        for f in table.schema
    ]
    return table.cast(pa.schema(fields))


def astropy_header(schema: pa.Schema) -> list[str]:
    """The columns in the YAML that astropy reads from ECSV and Parquet. JSON is YAML."""
    lines = ["datatype:"]
    for field in schema:
        is_number = pa.types.is_integer(field.type) or pa.types.is_boolean(field.type)
        kind = str(field.type) if is_number else "string"
        kind = f"float{field.type.bit_width}" if pa.types.is_floating(field.type) else kind
        lines.append("- " + json.dumps({"name": field.name, "datatype": kind} | notes(field)))
    return lines
