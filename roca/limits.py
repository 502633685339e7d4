"""Input past these limits is refused. docs/inputs.md states them."""

MAX_COLUMNS = 20_000
MAX_ENCODED_COLUMNS = 50_000
MAX_CLASSES = 2_000
MAX_VECTOR_LENGTH = 16_384
MAX_CELL_BYTES = 1 << 20
MAX_IMAGE_BYTES = 256 << 20
MAX_IMAGE_PIXELS = 100_000_000
MAX_LINE_CHARACTERS = 16 << 20
# Of a workbook's texts and styles, which are read whole, once unpacked.
MAX_WORKBOOK_PART_BYTES = 256 << 20
MAX_CATALOG_VALUES = 200_000
# Of a sparse matrix, or of sparse columns, in Python.
MAX_DENSE_CELLS = 200_000_000
# With the role `item`, all answers are held in memory, and their number times that of the classes.
MAX_ANSWERS = 5_000_000
MAX_ANSWER_CELLS = 50_000_000
