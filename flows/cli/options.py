"""The flags that several commands share."""

from typing import Annotated

from cyclopts import Parameter

from flows.cli.flags import Flags, flags_for

Json = Annotated[
    bool, Parameter(name="--json", negative="", help="Print one JSON document, and nothing else, on stdout.")
]
Verbose = Annotated[bool, Parameter(negative="", help="Show Prefect's and Dask's logs, and tracebacks.")]
Force = Annotated[bool, Parameter(negative="", help="Audit an entry's last delivery again, though nothing changed.")]
Name = Annotated[str | None, Parameter(help="The data set's name in the store. By default, the file's or folder's.")]
StoreUrl = Annotated[str | None, Parameter(help="A folder or URL for reports. Default: ROCA_STORE, or ./roca-store.")]
CatalogFile = Annotated[str | None, Parameter(help="The catalog file. Default: ROCA_CATALOG, or ./roca.yaml.")]
Scheduler = Annotated[str | None, Parameter(help="Join the Dask scheduler at this address. Default: a local cluster.")]
InProcess = Annotated[
    bool,
    Parameter(negative="", help="Run with no Prefect server and no Dask cluster, and so with no retries or alerts."),
]
Junit = Annotated[str | None, Parameter(help="Also write the result to this file, as JUnit XML for a CI server.")]
Switch = Annotated[bool, Parameter(negative="")]


@flags_for("label", "image", "text", "columns", "read", title="Reading the data", order=1)
class DataFlags(Flags):
    pass


@flags_for("embedding", title="Images and text", order=2)
class EmbeddingFlags(Flags):
    pass


@flags_for("test", title="The tests", order=3)
class TestFlags(Flags):
    pass
