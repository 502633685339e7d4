"""Formats that RoCA does not read, and that would otherwise pass for a table or for folders of classes."""

import posixpath
import re
from collections.abc import Sequence

from data_catalog.sources.names import ending_of, stem_of
from roca.errors import InputError

_AS_A_TABLE = "Save it as CSV or Parquet, with one row for each item and its class in a column"
_CHARACTERS_TRIED = 1 << 16
# Each with a pattern for its first line that is no comment, and the way out.
_TEXT_FORMATS = (
    ("Weka's ARFF", r"(?i)@relation\s.*", "Read it with scipy.io.arff, and save it as CSV or Parquet"),
    ("fastText's", r"__label__\S+\s.*", "Save its labels and texts as two columns of a table, and use --text"),
    (
        "the libsvm (svmlight)",
        r"[-+\d.,]+( qid:\d+)?(\s+\d+:[-+\d.e]+)+\s*(#.*)?",
        "Read it with sklearn.datasets.load_svmlight_file, and save it as Parquet",
    ),
    ("Vowpal Wabbit's", r"[-+\d.]+( [\d.]+)?( '\S*)? \|\w* [^|]*:.*", _AS_A_TABLE),
    ("an XML or HTML", r"(?i)<(\?xml|!doctype|html|annotations?>).*", _AS_A_TABLE),
)
_ANNOTATION_FILES = re.compile(r"_classes\.(csv|txt)|_annotations\..+|annotations\.xml")
_SIDECARS = {"txt": "YOLO", "xml": "Pascal VOC"}


def refuse_foreign_text(head: str) -> None:
    """`head` is the start of a file that would be read as CSV."""
    lines = [line.strip() for line in head[:_CHARACTERS_TRIED].splitlines()]
    first = next((line for line in lines if line and not line.startswith(("%", "#"))), "")
    for name, pattern, way_out in _TEXT_FORMATS:
        if re.fullmatch(pattern, first):
            raise InputError(f"it is in {name} format, which RoCA does not read. {way_out}")


def refuse_annotation_files(images: Sequence[str], files: Sequence[str]) -> None:
    """Raise if the images' labels are in files that are not read, where their folders give no classes."""
    way_out = "Put the images in a folder for each class, or list them with their classes in a table."
    stems = {posixpath.basename(stem_of(image)) for image in images}
    for name in files:
        folder, file_name = posixpath.split(name)
        if _ANNOTATION_FILES.fullmatch(file_name):
            raise InputError(f"The images' labels are in {name}, as Roboflow or CVAT exports them. {way_out}")
        is_in_label_folder = bool(re.search(r"(?i)(^|/)(labels|annotations)(/|$)", folder))
        if is_in_label_folder and ending_of(name) in _SIDECARS and stem_of(file_name) in stems:
            tool = _SIDECARS[ending_of(name)]
            raise InputError(f"The images' labels are in files such as {name}, in {tool}'s format. {way_out}")
