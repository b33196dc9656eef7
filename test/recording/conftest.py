import pytest

from benchmarks.recorded_arm import write_bag


@pytest.fixture
def bag(tmp_path):
    def write(*streams, name="bag", **options):
        events = sorted((event for stream in streams for event in stream), key=lambda event: event.received)
        return write_bag(tmp_path / name, events, **options)

    return write
