"""Reading from MinIO behind a proxy that adds 20 ms a request: python -m benchmarks.storage [traffic million images]

It needs `minio` on the PATH.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow.parquet as pq

from benchmarks.baseline import write_shards
from benchmarks.images import random_jpegs
from benchmarks.timing import in_turns, run_audit, warm_up
from data_catalog.catalog.entry import Entry
from data_catalog.sources.kinds import open_source
from data_catalog.sources.reading import DeliveryReader
from data_catalog.storage.locations import Location
from data_catalog.store import embeddings
from data_catalog.store.root import Store
from flows.run import embedding
from roca.embeddings.settings import EmbeddingSettings, EncoderIdentity
from roca.runtime.executor import in_process, map_here
from tests.support.services import S3, s3_server
from tests.support.slow_link import SlowLink, slow_link

IMAGES = 10_000
IMAGE_CLASSES = 10


@dataclass(frozen=True)
class Rig:
    folder: Path
    server: S3
    link: SlowLink

    def upload(self, local: Path) -> str:
        bucket = self.server.new_bucket()
        bucket.fs.put(str(local), f"{bucket.path}/data", recursive=True)
        return f"{bucket}/data"

    def traffic(self, size: int) -> str:
        return f"{self.link.received.value / size:.2f}× its size in {self.link.requests.value} requests"

    def reading(self, url: str) -> DeliveryReader:
        entry = Entry(source=url, label="label")
        return DeliveryReader(open_source(Location.of(url), entry.delivery, entry.read, entry.label).whole(), entry)


def traffic(rig: Rig) -> None:
    shards = write_shards(rig.folder / "shards", 1_000_000)
    table = pq.read_table(shards)
    layouts = {"8 shards": shards}
    for name, rows, group_rows in (
        ("one row group of 1,000,000 rows", 1_000_000, 1_000_000),
        ("100 row groups of 10,000 rows", 1_000_000, 10_000),
        ("one file of 20,000 rows", 20_000, 20_000),
    ):
        layouts[name] = rig.folder / f"{rows}-{group_rows}"
        layouts[name].mkdir()
        pq.write_table(table[:rows], layouts[name] / "all.parquet", row_group_size=group_rows)
    del table

    for name, local in layouts.items():
        size = sum(file.stat().st_size for file in local.iterdir())
        url = rig.upload(local)
        rig.link.reset()
        started = time.perf_counter()
        # Without a scratch folder, as when the disk is full.
        for part in rig.reading(url).delivery.split(map_here).parts:
            for _ in part.tables():
                pass
        print(f"{name}, {size / 1e6:.0f} MB")
        print(f"  one pass: {rig.traffic(size)}, {time.perf_counter() - started:.1f} s")
        rig.link.reset()
        audit = run_audit(url, rig.folder)
        print(f"  a whole audit: {rig.traffic(size)}, {audit}")


def million(rig: Rig) -> None:
    local = write_shards(rig.folder / "million", 1_000_000)
    url = rig.upload(local)
    print("1M × 128:", in_turns({"from MinIO": url, "from disk": local}, rig.folder))


def images(rig: Rig) -> None:
    """The whole embedding stage of one worker, up to where the files' bytes would be decoded."""
    for number, content in enumerate(random_jpegs(IMAGES)):
        file = rig.folder / "images" / f"class-{number % IMAGE_CLASSES}" / f"{number}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    url = rig.upload(rig.folder / "images")
    store = Store(Location.of(str(rig.folder / "image-store")))
    identity = EncoderIdentity(kind="image", model="none", revision="none", image_size=None)
    # When each image came.
    reached: list[float] = []

    def without_decoding(contents: Iterator[bytes], job: embeddings.EmbeddingJob) -> Iterator[np.ndarray]:
        for content in contents:
            assert content
            reached.append(time.perf_counter())
            yield np.ones(384, np.float32)

    with (
        mock.patch.object(embeddings, "_embed_lazily", without_decoding),
        mock.patch.object(embedding, "identify", return_value=identity),
        in_process() as executor,
    ):
        for run in ("first run", "cached"):
            reading = rig.reading(url)
            reading.check_early()
            reached.clear()
            rig.link.reset()
            started = time.perf_counter()
            embedding.embed(executor, reading, EmbeddingSettings(), store)
            seconds = time.perf_counter() - started
            print(f"{IMAGES:,} images, {run}: the stage took {seconds:.1f} s and {rig.link.requests.value:,} requests")
            if reached:
                print(
                    f"  {len(reached) / (reached[-1] - started):,.0f} a second reached the decoder, until the last one"
                )


def main(chosen: list[str]) -> None:
    if not shutil.which("minio"):
        sys.exit("minio is not on the PATH. `.ci/run` installs it into .tools/bin.")
    benchmarks = {benchmark.__name__: benchmark for benchmark in (traffic, million, images)}
    with tempfile.TemporaryDirectory() as scratch, s3_server(Path(scratch, "minio")) as server:
        warm_up(Path(scratch))
        with slow_link(server.endpoint) as link:
            os.environ |= {
                "AWS_ACCESS_KEY_ID": server.key,
                "AWS_SECRET_ACCESS_KEY": server.secret,
                "AWS_ENDPOINT_URL": link.url,
                "AWS_EC2_METADATA_DISABLED": "true",
            }
            for name in chosen or benchmarks:
                benchmarks[name](Rig(Path(scratch), server, link))


if __name__ == "__main__":
    main(sys.argv[1:])
