"""Tell people when something matters: a Prefect event, and any notification blocks."""

from collections.abc import Sequence

from prefect.blocks.core import Block
from prefect.events import emit_event
from prefect.utilities.asyncutils import run_coro_as_sync

from tasks.progress import say


def alert(event: str, name: str, message: str, blocks: Sequence[str]) -> None:
    resource = {"prefect.resource.id": f"roca.dataset.{name}", "prefect.resource.name": name}
    emit_event(event, resource, payload={"message": message})
    for slug in blocks:
        try:
            run_coro_as_sync(_notify(slug, message, f"RoCA: {name}"))
        except Exception as error:
            # The failure being reported matters more. The error's text may hold a webhook's URL, so it is not shown.
            say(f"Could not notify through {slug}: {type(error).__name__}")


async def _notify(slug: str, message: str, subject: str) -> None:
    block = await Block.aload(slug)
    await block.notify(message, subject=subject)  # type: ignore[attr-defined]
