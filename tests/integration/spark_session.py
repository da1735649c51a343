"""One Spark session that runs many scripts, so that each case does not pay for starting Java.

`serve SOCKET`, under Spark's own Python, holds the session. `submit SOCKET …` stands where bin/spark-sql would.
"""

import socket
import sys
import threading
from pathlib import Path


def run_script(root, connection):
    with connection, connection.makefile() as incoming:
        session = root.newSession()
        try:
            for statement in Path(incoming.readline().strip()).read_text().split(";\n")[:-1]:
                session.sql(statement)
        except Exception as failure:
            connection.sendall(str(failure)[:20000].encode(errors="replace") + b"\n")


def serve(path):
    from pyspark.sql import SparkSession

    root = SparkSession.builder.getOrCreate()
    root.sparkContext.setLogLevel("OFF")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen(64)
        print("ready", flush=True)
        while True:
            threading.Thread(target=run_script, args=(root, listener.accept()[0]), daemon=True).start()


def submit(path, *words):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(bytes(Path(words[-1]).resolve()) + b"\n")
        failure = connection.makefile().read()
    sys.exit(failure or None)


if __name__ == "__main__":
    {"serve": serve, "submit": submit}[sys.argv[1]](*sys.argv[2:])
