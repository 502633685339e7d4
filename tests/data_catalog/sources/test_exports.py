"""What labelling tools export, and the formats that are only named."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from roca.errors import InputError
from tests.support.data import picture
from tests.support.reading import read

WIDTHS = np.random.default_rng(0).normal(size=40).round(3).tolist()
LABELS = ["no", "yes"] * 20


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def task(number, *choices, **annotation):
    result = [{"from_name": "fit", "to_name": "text", "type": "choices", "value": {"choices": list(choices)}}]
    annotations = [{"id": number, "completed_by": number % 3, "result": result, "lead_time": number / 7} | annotation]
    return {"id": number, "annotations": annotations, "data": {"width": WIDTHS[number]}, "project": 4}


@pytest.mark.parametrize("name", ["tasks.json", "tasks.jsonl"])
def test_label_studios_tasks(name):
    tasks = [task(number, label) for number, label in enumerate(LABELS)]
    tasks[0]["annotations"] = []
    tasks[1] = task(1, "yes", was_cancelled=True)
    tasks[2]["annotations"] += task(2, "yes")["annotations"]
    write_lines(name, tasks) if name.endswith("l") else Path(name).write_text(json.dumps(tasks, indent=1))
    summary = read(name, label="fit").summary
    assert (summary.classes, summary.left_out.rows) == ({"no": 19, "yes": 20}, {"no label": 2})
    assert (summary.features, summary.columns_with("labeller")) == ({"data.width": "numeric"}, ["annotator"])


def test_several_choices_are_refused_wherever_they_come():
    tasks = [task(number, label) for number, label in enumerate(LABELS)]
    with pytest.raises(InputError, match="one class per row"):
        read(write_lines("tasks.jsonl", [*tasks, task(0, "no", "yes")]), label="fit")


def write_batch_results():
    header = ["HITId", "AssignmentId", "WorkerId", "AssignmentStatus", "WorkTimeInSeconds", "Input.width"]
    with open("batch.csv", "w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow([*header, "Answer.label", "Approve", "Reject"])
        for number, (width, label) in enumerate(zip(WIDTHS, LABELS, strict=True)):
            status = "Rejected" if number < 4 else "Approved"
            marks = ["x"] if number % 9 == 0 else []
            writer.writerow([f"H{number}", f"A{number}", f"W{number % 4}", status, number**2, width, label, *marks])
    return Path("batch.csv")


def test_mechanical_turks_rows_end_early_and_its_rejected_work_has_no_label():
    summary = read(write_batch_results(), label="Answer.label").summary
    assert summary.classes == {"no": 18, "yes": 18}
    assert (summary.features, summary.columns_with("labeller")) == ({"Input.width": "numeric"}, ["WorkerId"])


def test_mechanical_turks_file_may_be_saved_in_lower_case_and_without_its_last_line_break():
    file = write_batch_results()
    file.write_text(file.read_text().lower().strip())
    summary = read(file, label="Answer.label").summary
    assert (summary.classes, list(summary.features)) == ({"no": 18, "yes": 18}, ["input.width"])


@pytest.mark.parametrize("lost", ['s"\r\n', ',"yes"\r\n'])
def test_a_cut_in_mechanical_turks_file_is_still_damage(lost):
    file = write_batch_results()
    file.write_bytes(file.read_bytes().removesuffix(lost.encode()))
    with pytest.raises(InputError, match="damaged"):
        read(file, label="Answer.label")


@pytest.mark.parametrize(
    ("label", "classes"), [("label", {"no": 10, "yes": 10}), ("answer", {"accept": 20, "reject": 10})]
)
def test_prodigys_rejected_and_ignored_answers(label, classes):
    answers = ["accept", "accept", "reject", "ignore"] * 10
    records = [
        {"meta": {"width": width}, "_input_hash": -(7**9) * n, "_task_hash": 5**9 * n, "label": own, "answer": answer}
        for n, (width, own, answer) in enumerate(zip(WIDTHS, LABELS, answers, strict=True))
    ]
    summary = read(write_lines("a.jsonl", records), label=label).summary
    assert summary.classes == classes
    assert not {"_input_hash", "_task_hash", "answer"} & summary.features.keys()


@pytest.mark.parametrize(
    ("columns", "status", "values"),
    [
        ({"_unit_id": 1}, "_tainted", [False, True]),
        ({"_unit_id": 1}, "_tainted", ["f", "t"]),
        ({"ASSIGNMENT:worker_id": "w"}, "ASSIGNMENT:status", ["APPROVED", "REJECTED"]),
    ],
)
def test_withdrawn_answers_of_other_crowds_have_no_label(columns, status, values):
    records = [
        columns | {"width": width, "label": label, status: values[number < 10]}
        for number, (width, label) in enumerate(zip(WIDTHS, LABELS, strict=True))
    ]
    summary = read(write_lines("a.jsonl", records)).summary
    assert (summary.rows, list(summary.features)) == (30, ["width"])


def test_a_withdrawn_answer_may_hold_several_choices():
    records = [
        {"width": width, "_input_hash": 1, "_task_hash": 1, "accept": [label], "answer": "accept"}
        for width, label in zip(WIDTHS, LABELS, strict=True)
    ]
    records[0] |= {"accept": ["no", "yes"], "answer": "ignore"}
    assert read(write_lines("a.jsonl", records), label="accept").summary.classes == {"no": 19, "yes": 20}


def test_a_list_of_one_is_its_class_and_an_empty_one_is_no_label():
    records = [
        {"width": width, "label": [label] if n > 1 else []}
        for n, (width, label) in enumerate(zip(WIDTHS, LABELS, strict=True))
    ]
    assert read(write_lines("a.jsonl", records)).summary.classes == {"no": 19, "yes": 19}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("% parts\n@RELATION parts\n@attribute x numeric\n@data\n1,no\n", "ARFF"),
        ("__label__no the parcel came late\n" * 30, "fastText"),
        ("-1 1:12.04 3:4\n" * 30, "libsvm"),
        ("1 | price:.23 age:.05\n" * 30, "Vowpal"),
        ('<?xml version="1.0"?>\n<annotations/>', "XML"),
        ('{"data_row": {"id": 1}, "projects": {"p": {"labels": []}}}\n' * 30, "Labelbox"),
        ('{"images": [{"id": 1}, {"id": 2}], "annotations": [{"id": 1}], "categories": []}', "COCO"),
    ],
)
def test_a_format_that_is_not_read_is_named(text, named):
    Path("export.txt").write_text(text)
    with pytest.raises(InputError, match=named):
        read("export.txt")


@pytest.mark.parametrize(
    ("labels", "named"), [("train/_classes.csv", "Roboflow"), ("labels/0.txt", "YOLO"), ("Annotations/0.xml", "VOC")]
)
def test_images_whose_labels_are_in_a_format_that_is_not_read(labels, named):
    for name in ("train/0.png", labels):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(b"x")
    with pytest.raises(InputError, match=named):
        read("in")


@pytest.mark.parametrize("cell", ["/data/upload/3/caf\u00e9-{}.png", "photos/caf\u00e9-{}.png"])
def test_a_table_finds_its_images_by_label_studios_paths_and_in_any_unicode_form(cell):
    Path("in/photos").mkdir(parents=True)
    for number in range(len(LABELS)):
        Path(f"in/photos/cafe\u0301-{number}.png").write_bytes(picture("down", np.random.default_rng(number)))
    write_lines("in/a.jsonl", [{"file": cell.format(number), "label": label} for number, label in enumerate(LABELS)])
    dataset = read("in")
    assert dataset.summary.columns["file"] == "image"
    assert all(Path("in", path).exists() for path in dataset.sample["file"].to_pylist())


def test_postcodes_serial_dates_and_times_of_day_are_no_quantities():
    rows = [
        f"{width},{label},{('02116', '94105', '10001')[n % 3]},{46024 + n // 3},{8 + n % 10}:{n + 10}:00,0:{n + 10}:00"
        for n, (width, label) in enumerate(zip(WIDTHS, LABELS, strict=True))
    ]
    Path("a.csv").write_text("\n".join(["width,label,zip,signed_date,at,took", *rows]))
    assert read("a.csv").summary.features == {"width": "numeric", "zip": "categorical", "took": "numeric"}
