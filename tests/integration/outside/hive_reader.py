"""Run by Spark's own Python: runs the scripts that are named, and prints what each table then holds as JSON.
With each row of a table whose buckets go by `id` and `word` comes the bucket that Hive's own classes give it."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

settings = {
    "spark.ui.enabled": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Duser.timezone=UTC",
}
spark = SparkSession.builder.master("local[1]").config(map=settings).enableHiveSupport().getOrCreate()
java = spark.sparkContext._jvm
inspectors = java.org.apache.hadoop.hive.serde2.objectinspector
primitives = inspectors.primitive.PrimitiveObjectInspectorFactory


def hashes(number, word):
    """For versions 1 and 2. Spark's Hive is older than version 2, but has the Murmur3 that it calls."""
    first = inspectors.ObjectInspectorUtils.hashCode
    second = java.org.apache.hive.common.util.Murmur3.hash32
    pairs = [(0, 0), (0, 0)]
    if number is not None:
        wide = java.org.apache.hadoop.io.LongWritable(number)
        pairs[0] = first(wide, primitives.writableLongObjectInspector), second(number.to_bytes(8, signed=True))
    if word is not None:
        pairs[1] = first(word, primitives.javaStringObjectInspector), second(word.encode())
    return [31 * a + b for a, b in zip(*pairs, strict=True)]


tables = {}
for script in map(Path, sys.argv[1:]):
    for statement in script.read_text().split(";")[:-1]:
        spark.sql(statement)
    rows = [row.asDict() for row in spark.sql(f"SELECT *, input_file_name() AS file FROM {script.stem}").collect()]
    tables[script.stem] = [row | {"hashes": hashes(row["id"], row["word"])} for row in rows]
print(json.dumps(tables, default=lambda value: value.hex() if isinstance(value, bytes | bytearray) else str(value)))
