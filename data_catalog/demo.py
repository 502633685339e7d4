"""The two data sets of `roca demo`."""

from sklearn.datasets import load_breast_cancer

from data_catalog.store.history import Store
from data_catalog.store.parquet import parquet_bytes
from roca.features.parts import to_table
from roca.simulate import syn_causal


def write_demo_data(store: Store) -> list[str]:
    """Write them into the store, so that the commands in their reports can be run again."""
    # Wisconsin Diagnostic Breast Cancer (Wolberg, Street and Mangasarian): the tumour's kind shapes its cells.
    real = load_breast_cancer(as_frame=True)
    features, labels = syn_causal(3000)
    tables = {
        "demo-tumours": real.data.assign(label=real.target_names[real.target]),
        "demo-rule": features.assign(label=labels),
    }
    paths = []
    for name, table in tables.items():
        file = store.root / "demo" / f"{name}.parquet"
        file.write(parquet_bytes(to_table(table)))
        paths.append(str(file))
    return paths
