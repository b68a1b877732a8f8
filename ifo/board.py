"""A run's numbers as TensorBoard events."""

import io
import time
from typing import Any


def events(rows: list[dict[str, Any]], header: bool = False) -> bytes:
    """Records to append to an event file. TensorBoard's own writer has a thread, which would hide a full disk."""
    # Imported here, so that loading a policy does not wait for protobuf.
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    content = io.BytesIO()
    writer, now = RecordWriter(content), time.time()
    if header:
        writer.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
    for row in rows:
        event = Event(wall_time=now - rows[-1]["seconds"] + row["seconds"], step=row["steps"])
        for name in row.keys() - {"steps"}:
            event.summary.value.add(tag=name, simple_value=row[name])
        writer.write(event.SerializeToString())
    return content.getvalue()
