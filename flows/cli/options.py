"""The flags that several commands share, and how they become the keys of a catalog entry."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

Json = Annotated[
    bool, Parameter(name="--json", negative="", help="Print one JSON document, and nothing else, on stdout.")
]
Verbose = Annotated[bool, Parameter(negative="", help="Show Prefect's and Dask's logs, and tracebacks.")]
Force = Annotated[bool, Parameter(negative="", help="Audit an entry's last delivery again, though nothing changed.")]
Name = Annotated[str | None, Parameter(help="The data set's name in the store. By default, the file's or folder's.")]
StoreUrl = Annotated[str | None, Parameter(help="A folder or URL for reports. Default: ROCA_STORE, or ./roca-store.")]
CatalogFile = Annotated[str | None, Parameter(help="The catalog file. Default: ROCA_CATALOG, or ./roca.yaml.")]
Scheduler = Annotated[str | None, Parameter(help="Join the Dask scheduler at this address. Default: a local cluster.")]
Direction = Literal["causal", "anticausal"]
Repeated = Annotated[
    list[str] | None, Parameter(negative="", negative_iterable=(), allow_leading_hyphen=True, json_list=False)
]


@Parameter(name="*", group=Group("Reading the data", sort_key=1))
@dataclass(kw_only=True)
class DataFlags:
    label: str | None = None
    "The label column."
    role: Repeated = None
    "COLUMN=ROLE, where ROLE is numeric, categorical, vector or ignored. May be repeated."
    missing_label: Repeated = None
    "A label value that means 'no label', such as -1. May be repeated."
    missing_value: Repeated = None
    "A value that means 'missing' in numeric columns, such as -999. May be repeated."
    encoding: str | None = None
    "The encoding of text files. Default: UTF-8."
    separator: str | None = None
    "A CSV file's separator, where it is not found."
    decimal: Literal[".", ","] | None = None
    "A CSV file's decimal mark, where it is ambiguous."
    header_row: int | None = None
    "The row that holds the column names, counted from 1."
    quotes: bool | None = None
    "Whether double quotes enclose a CSV file's cells. Default: yes."
    sheet: str | None = None
    "The sheet of a workbook."
    skip_bad_shards: bool | None = None
    "Leave out damaged shards, and name them."
    image: str | None = None
    "The column of images or image paths."
    text: str | None = None
    "The column of text to embed."


@Parameter(name="*", group=Group("Images and text", sort_key=2))
@dataclass(kw_only=True)
class EmbeddingFlags:
    encoder: str | None = None
    "A model's hub name, or a local folder."
    image_size: int | None = None
    "The side that images are scaled to, in pixels. Default: the encoder's own."
    device: Literal["auto", "cpu", "cuda"] | None = None
    "Where encoders and k-means run. Default: auto."
    batch_size: int | None = None
    "Inputs per batch. Default: 32 on a CPU, 256 on a GPU."
    max_unreadable: float | None = None
    "The share of unreadable inputs above which the audit fails. Default: 0.05."
    examples: bool | None = None
    "Show thumbnails or excerpts in the report. Default: yes."


@Parameter(name="*", group=Group("The tests", sort_key=3))
@dataclass(kw_only=True)
class TestFlags:
    seed: int | None = None
    "Seeds every random draw. Default: 0."
    method: Literal["calibrated", "paper"] | None = None
    "The test that gives the headline. Default: calibrated."
    alpha: float | None = None
    "The significance level. Default: 0.05."
    bootstraps: int | None = None
    "Resamples in the paper's test. Default: 30."
    levels: int | None = None
    "Noise levels per resample. Default: 20."
    sigma: float | None = None
    "The spread of the flip rates. Default: 1."
    assignment: Literal["hungarian", "majority"] | None = None
    "How clusters get their labels. Default: hungarian."
    clusters: int | None = None
    "Clusters in the paper's test. Default: one per class. More need majority."
    clustering: Literal["kmeans", "dask-ml", "spice"] | None = None
    "What finds the clusters of the paper's test. Default: kmeans."
    surrogates: int | None = None
    "Arbitrary labellings in the calibrated test. Default: 199."
    sample_rows: int | None = None
    "Rows that the calibrated test and a comparison sample. Default: 5000."
    semi_supervised: bool | None = None
    "Measure whether unlabelled rows help a learner. Default: yes."


def given(flags: Any = None, **more: Any) -> dict[str, Any]:
    values = {field.name: getattr(flags, field.name) for field in fields(flags)} if flags else {}
    return {key: value for key, value in (values | more).items() if value is not None}


def entry_keys(data: DataFlags | None, **sections: dict[str, Any]) -> dict[str, Any]:
    read = given(data)
    keys = {key: read.pop(key) for key in ("label", "image", "text") if key in read}
    roles = dict(pair.rpartition("=")[::2] for pair in read.pop("role", ()))
    if "" in roles:
        from roca.errors import InputError

        raise InputError(f"--role takes COLUMN=ROLE, such as zip=categorical, not {roles['']!r}.")
    missing = given(missing_labels=read.pop("missing_label", None), missing_values=read.pop("missing_value", None))
    if read.get("separator") in ("\\t", "tab"):
        read["separator"] = "\t"
    sections |= {"columns": given(roles=roles or None) | missing, "read": read}
    return keys | {name: values for name, values in sections.items() if values}
