"""Label Studio's default export, in which each task holds its annotations, and each of those its results."""

from collections.abc import Iterator
from typing import Any

from data_catalog.sources.readers.json_values import Record


def rows_of_task(record: Record) -> Iterator[Record]:
    """Give a row for each annotation, as the tool's own CSV export does. Any other record stays as it is."""
    annotations = record.get("annotations")
    if not isinstance(record.get("data"), dict) or not isinstance(annotations, list):
        yield record
        return
    if not all(isinstance(each, dict) and isinstance(each.get("result"), list) for each in annotations):
        yield record
        return
    task = {"id": record.get("id"), "data": record["data"]}
    # A task that nobody has answered is a row without a label.
    for annotation in [each for each in annotations if not each.get("was_cancelled")] or [{"result": []}]:
        annotator = annotation.get("completed_by")
        work = {
            "annotator": annotator.get("id") if isinstance(annotator, dict) else annotator,
            "lead_time": annotation.get("lead_time"),
        }
        yield {**_answers(annotation["result"]), **task, **work}


def _answers(results: list[Any]) -> dict[str, list[object]]:
    """By the name of its control, all that was chosen."""
    answers: dict[str, list[object]] = {}
    for result in results:
        if not isinstance(result, dict) or not isinstance(result.get("value"), dict):
            continue
        value = result["value"].get(str(result.get("type")))
        for choice in value if isinstance(value, list) else [value]:
            if choice is not None:
                # A taxonomy gives the path to its class.
                name = "/".join(map(str, choice)) if isinstance(choice, list) else str(choice)
                answers.setdefault(str(result.get("from_name")), []).append(name)
    return answers
