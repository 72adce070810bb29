"""Files in the shapes that users of similar tools brought, against their right readings."""

import json

from bilstm_theano.cli.main import main


def test_every_reported_file(shared_data, capsys):
    folder = shared_data.parent / "reports"
    for name, right in json.loads((folder / "expected.json").read_bytes()).items():
        status = main(
            ["convert", str(folder / name), "--task", right["task"], *right.get("args", [])]
        )
        out, err = capsys.readouterr()
        if status or "message" in right:
            assert status and right.get("message", right.get("or_message", "?!")) in err, err
            continue
        lines = list(map(json.loads, out.splitlines()))
        found = lines[0] | {
            "examples": len(lines),
            "spans": [[span["type"], span["text"]] for span in lines[0].get("spans", [])],
            "inputs": list(dict.fromkeys(line["text"] for line in lines)),
            "never": [text for text in right.get("never", []) if text not in out],
        }
        for key in set(right) - {"task", "args", "or_message"}:
            assert found[key] == right[key], name
