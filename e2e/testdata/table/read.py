"""Reads a table with DuckDB and with pyarrow, and prints what each finds."""

import json
import sys

import duckdb
import pyarrow.dataset

table, columns = sys.argv[1], sys.argv[2:]

relation = duckdb.sql(
    "from read_parquet(?, hive_partitioning = true, union_by_name = true)", params=[table + "/**/*.parquet"]
)
by_duckdb = relation.select(*[f'"{name}"' for name in columns])
by_arrow = pyarrow.dataset.dataset(table, format="parquet", partitioning="hive").to_table(columns=columns)


def describe(types, rows):
    return {
        "types": [str(t) for t in types],
        "rows": [json.dumps(list(row.values()), default=str, ensure_ascii=False) for row in rows],
    }


duckdb.sql("set TimeZone = 'UTC'")
json.dump(
    {
        "duckdb": describe(by_duckdb.types, by_duckdb.to_arrow_table().to_pylist()),
        "pyarrow": describe(by_arrow.schema.types, by_arrow.to_pylist()),
    },
    sys.stdout,
)
print()
