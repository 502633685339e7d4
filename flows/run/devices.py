"""Check the device and the encoder that an audit is to use, before its data is read."""

from typing import Literal

from data_catalog.catalog.entry import Entry
from data_catalog.sources.reading import DeliveryReader
from data_catalog.store.embeddings import try_encoder
from roca.embeddings.settings import EmbeddingSettings, identify
from roca.errors import InputError
from roca.runtime.devices import Device, finds_gpu
from roca.runtime.executor import Executor


def uses_gpu_workers(executor: Executor, device: Device) -> bool:
    """Whether work goes to the workers with the resource GPU. A task whose resource none has would wait for ever."""
    return device != "cpu" and executor.capacity().gpu_workers > 0


def has_cuda(executor: Executor, device: Device) -> bool:
    """Ask those workers, since the resource is only a claim."""
    if not uses_gpu_workers(executor, device):
        return False
    workers = range(executor.capacity().gpu_workers)
    return all(executor.map_with_progress(finds_gpu, workers, listener=_ignore, gpu=True))


def _check_device(executor: Executor, device: Device) -> None:
    if device != "cuda" or has_cuda(executor, device):
        return
    if uses_gpu_workers(executor, device):
        raise InputError("--device cuda needs a GPU, but torch finds no CUDA device on a worker that claims one.")
    raise InputError(
        "--device cuda needs a GPU, and there is none. On a cluster, start its worker with `--resources GPU=1`."
    )


def _check_encoder(executor: Executor, kind: Literal["image", "text"], settings: EmbeddingSettings) -> None:
    """Try a model that the user chose. A default one is spared that, so that cached vectors need no model at all."""
    if settings.encoder:
        identity = executor.call("identify-encoder", identify, kind, settings)
        on_gpu = uses_gpu_workers(executor, settings.device)
        executor.map_with_progress(try_encoder, [identity], settings.device, listener=_ignore, gpu=on_gpu)


def check_before_reading(executor: Executor, reading: DeliveryReader, entry: Entry) -> None:
    """Where no setting says what is to be embedded, the first rows must tell."""
    settings = entry.embedding
    _check_device(executor, settings.device)
    if entry.text or entry.image:
        _check_encoder(executor, "text" if entry.text else "image", settings)
    elif settings.encoder and reading.head.media:
        _check_encoder(executor, reading.head.media.role, settings)


def _ignore(*progress: int) -> None:
    pass
