import pytest
from reading import read_corpus

from bilstm_theano.data.read_options import ReadOptions


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, exactly as given, and read it as a corpus."""

    def read(content, task, name="data.txt", like=None, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_corpus(path, task, ReadOptions(**options), like)

    return read
