import subprocess
import sys


def loaded_by(module):
    code = "import sys, bilstm_theano; old = set(sys.modules); "
    code += f"import {module}; print(*set(sys.modules) - old)"
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_the_options_load_no_reader():
    loaded = loaded_by("bilstm_theano.data.read_options")
    assert [name for name in loaded if ".formats." in name] == [
        "bilstm_theano.data.formats.registry"
    ]
    assert "numpy" not in loaded


def test_readers_load_their_libraries_only_when_they_read():
    packages = {name.partition(".")[0] for name in loaded_by("bilstm_theano.data.read")}
    assert not packages & {"aesara", "chardet", "conllu", "pandas", "pyarrow", "sentencex", "yaml"}
