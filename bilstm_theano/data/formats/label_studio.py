"""Label Studio's JSON export: tasks with their data and their annotations."""

from collections.abc import Iterator
from typing import Any

from bilstm_theano.data.examples import fault, report_lines
from bilstm_theano.data.formats import jsonl
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Table, table_of_records


def recognises(file: DataFile) -> bool:
    start = "".join(file.filled) if jsonl.recognises(file) else ""
    return all(f'"{key}"' in start for key in ("data", "annotations", "result", "from_name"))


def read(file: DataFile) -> Table:
    tasks, unit = jsonl.records(file)

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        skipped = []
        for number, task in tasks:
            try:
                done = [each for each in task["annotations"] if not each.get("was_cancelled")]
                if done:
                    yield number, {**task["data"], **_answers(done[-1]["result"], file)}
                else:
                    skipped.append(number)
            except (KeyError, TypeError, AttributeError):
                cause = "expected a Label Studio task, with data and annotations"
                raise fault(file.name, number, cause, unit) from None
        report_lines(file.name, "skipped tasks that nobody annotated", skipped, unit)

    return table_of_records(file, "Label Studio", records(), unit)


def _answers(results: list[Any], file: DataFile) -> dict[str, Any]:
    values = [result["value"] for result in results if "value" in result]  # Relations have none.
    if file.wanted.target == "tags":
        return {"entities": [value for value in values if value.get("labels")]}
    if file.wanted.target == "outputs":
        texts = [text for v in values if "start" not in v for text in v.get("text", [])]
        return {"references": texts}
    return {"label": [choice for value in values for choice in value.get("choices", [])]}
