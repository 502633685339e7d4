"""Tell people when something matters: a Prefect event, and any notification blocks."""

import asyncio
import inspect
import json
import os
import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import cast

from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.events import emit_event
from prefect.utilities.asyncutils import run_coro_as_sync

from data_catalog.secrets.hiding import showable
from tasks.progress import say

AUDIT_FAILED = "roca.audit.failed"
GATE_FAILED = "roca.gate.failed"
STORE_DAMAGED = "roca.store.damaged"
_SEND_SECONDS = 60
_BLOCKS_VARIABLE = "ROCA_SERVED_NOTIFY"
# What starts a mention, a tag or a link in a chat or a mail: <!channel>, <b>, @here and [text](url).
_OPENS_TAG = re.compile(r"(<|&lt;)(?!\s)")
_OPENS_MENTION_OR_LINK = re.compile(r"(?<!\w)@|\](?=\()")
_ZERO_WIDTH_SPACE = "\u200b"


def inert(message: str) -> str:
    """The message, such that no column's or folder's name in it can act as markup."""
    without_tags = _OPENS_TAG.sub("‹", showable(message))
    return _OPENS_MENTION_OR_LINK.sub(lambda found: found[0] + _ZERO_WIDTH_SPACE, without_tags)


def remember_blocks(by_entry: Mapping[str, Sequence[str]]) -> None:
    """For the processes that this one starts, in case the catalog no longer loads by then."""
    os.environ[_BLOCKS_VARIABLE] = json.dumps(by_entry)


def blocks_at_start(entry: str) -> list[str]:
    return json.loads(os.environ.get(_BLOCKS_VARIABLE, "{}")).get(entry, [])


class Alerts:
    """Those of one data set. The blocks are loaded at once, so that they can still tell of the server's own death."""

    def __init__(self, name: str, slugs: Sequence[str] = ()) -> None:
        self._name = name
        self._slugs = slugs
        self._blocks: dict[str, NotificationBlock] = {}
        for slug in slugs:
            self._load(slug)

    def _load(self, slug: str) -> NotificationBlock | None:
        try:
            self._blocks[slug] = cast(NotificationBlock, run_coro_as_sync(Block.aload(slug)))
        except Exception as error:
            say(f"Could not notify through {slug}: the block cannot be loaded ({type(error).__name__})")
        return self._blocks.get(slug)

    def send(self, event: str, message: str) -> None:
        message = inert(message)
        resource = {"prefect.resource.id": f"roca.dataset.{self._name}", "prefect.resource.name": self._name}
        emit_event(event, resource, payload={"message": message})
        for slug in self._slugs:
            block = self._blocks.get(slug) or self._load(slug)
            if block is None:
                continue
            try:
                _in_own_thread(block, message, f"RoCA: {self._name}").result(_SEND_SECONDS)
            except Exception as error:
                # The failure being reported matters more. The error's text may hold a webhook's URL.
                say(f"Could not notify through {slug}: the message was not delivered ({type(error).__name__})")


def _in_own_thread(block: NotificationBlock, message: str, subject: str) -> Future[None]:
    """There a block that hangs cannot hold up the run. Prefect's blocks may or may not want to be awaited."""
    sent: Future[None] = Future()

    async def notify() -> None:
        with block.raise_on_failure():
            result = block.notify(message, subject=subject)
            if inspect.isawaitable(result):
                await result

    def send() -> None:
        try:
            sent.set_result(asyncio.run(notify()))
        except Exception as error:
            sent.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    return sent
