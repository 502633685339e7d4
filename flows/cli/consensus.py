"""The command that gives each item one label from its answers."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from data_catalog.catalog.entry import Overrides
from flows.cli import terminal
from flows.cli.flags import overrides_from
from flows.cli.options import CatalogFile, DataFlags, EmbeddingFlags, Json, StoreUrl
from flows.cli.session import in_process_session
from flows.cli.sources import SeedFlag, reading_whole
from flows.cli.suspects import print_rows, write_csv
from roca.errors import InputError, Untestable
from roca.text import readable, signed

if TYPE_CHECKING:
    from data_catalog.catalog.jobs import Job
    from data_catalog.sources.reading import DeliveryReader
    from roca.crowd.dawid_skene import Consensus
    from roca.crowd.ratings import Ratings
    from roca.table.items import Crowd

_PRINTED_ROWS = 10


def consensus(
    source: str,
    /,
    *,
    item: str | None = None,
    labeller: str | None = None,
    features: bool = True,
    csv: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    sampling: SeedFlag | None = None,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
    data: DataFlags | None = None,
    embedding: EmbeddingFlags | None = None,
) -> None:
    """Give each item one label from its answers, and rate the labellers. Numbers are averaged.

    Parameters
    ----------
    source
        A file, a folder, a glob or a URL, or the name of an entry in the catalog. Each row is one answer.
    item
        The column that names the item. By default, the one with that role, or else the one called item.
    labeller
        The column that names who answered, where neither its role nor its name says so.
    features
        Whether the other columns, images or text have a say too.
    csv
        Write every item's label to this file. With -, write them to stdout.
    """
    from roca.checks.agreement.measuring import agreement_of, labels_table, least_sure_first
    from roca.checks.agreement.section import agreement_sentence

    if csv is not None and as_json:
        raise InputError("Give either --csv or --json, not both.")
    terminal.set_up_logging(verbose=False, in_process=True)
    job = _job(source, catalog, store, overrides_from(data, embedding, sampling), item, labeller)
    with reading_whole(job, needs="label_column") as reading:
        crowd, agreed = _agree(job, reading, features)
    labels = labels_table(crowd, agreed)
    agreement = agreement_of(crowd, agreed, labels)
    if as_json:
        terminal.print_json(agreement.model_dump() | {"labels": labels.to_pylist()})
        return
    if csv != "-":
        terminal.print_line(agreement_sentence(agreement), "bold")
    if csv is not None:
        write_csv(labels, csv)
        return
    print_rows(least_sure_first(labels), _PRINTED_ROWS, "The least sure come first.")
    if rated := [each for each in agreement.labellers if each.accuracy is not None][:_PRINTED_ROWS]:
        terminal.print_line()
        terminal.print_line("The least accurate labellers come first. --json lists them all.")
        lines = [(each.name, f"{each.answers:,}", f"{each.accuracy:.0%}") for each in rated]
        terminal.print_table(lines, ("Labeller", "Answers", "Right"))
    if rated := [each for each in agreement.labellers if each.spread is not None][:_PRINTED_ROWS]:
        terminal.print_line()
        terminal.print_line("The labellers who lie furthest off come first. --json lists them all.")
        figures = [
            (each.name, f"{each.answers:,}", signed(each.bias or 0), readable(each.spread or 0)) for each in rated
        ]
        terminal.print_table(figures, ("Labeller", "Answers", "Bias", "Spread"))


def _job(
    source: str, catalog: str | None, store: str | None, flags: Overrides, item: str | None, labeller: str | None
) -> "Job":
    from dataclasses import replace

    from data_catalog.catalog.jobs import Request, find_catalog, find_job, read_catalog

    is_entry = source in read_catalog(find_catalog(catalog)).datasets
    overrides = flags if is_entry else Overrides.of({"label": "label"} | flags.given())
    job = find_job(Request(source, catalog, store=store, overrides=overrides))
    known = job.entry.columns.roles
    asked = {"item": item or (None if "item" in known.values() else "item"), "labeller": labeller}
    roles: dict[str, str] = {name: role for name, role in known.items() if not asked.get(role)}
    roles |= {name: role for role, name in asked.items() if name}
    columns = job.entry.columns.model_copy(update={"roles": roles})
    return replace(job, entry=job.entry.model_copy(update={"columns": columns}))


def _agree(job: "Job", reading: "DeliveryReader", with_features: bool) -> tuple["Crowd", "Consensus | Ratings"]:
    from flows.run.embedding import embed_dataset
    from roca.checks.agreement.with_features import consensus_of_items
    from roca.table.items import agreeing_crowd
    from roca.table.parts import columns_like

    for name, role in job.entry.columns.roles.items():
        if role in ("item", "labeller") and not columns_like(name, reading.head.columns):
            raise InputError(f"There is no column {name!r}. Name the {role}'s column with --{role}.")
    answers = reading.as_delivered()
    crowd = agreeing_crowd(answers.crowd)
    if not with_features or not (answers.summary.features or reading.head.media):
        return crowd, crowd.by_answers_alone
    with in_process_session(None) as executor:
        try:
            dataset = reading.dataset()
            if reading.head.media:
                dataset, _ = embed_dataset(executor, reading, job.entry.embedding, job.open_store())
        except Untestable as error:
            terminal.complain(f"The features were not used. {error}")
            return crowd, crowd.by_answers_alone
        if dataset.untestable:
            terminal.complain(f"The features were not used. {dataset.untestable}")
            return crowd, crowd.by_answers_alone
        return crowd, consensus_of_items(crowd, dataset, job.entry.test.seed)
