"""Tell each image's class from the folders that it lies in."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from roca.errors import InputError, quote_names

LABEL = "label"
_FOLDER_OF_LABEL = f"{LABEL}="
_AFFIXED = r"((seg|img|images?|split)[-_= ]?)?({})([-_ ]?(\d+|set|data|images?|imgs))?"
_UNLABELLED_NAMES = "test|testing|unlabell?ed|unsup|pred"
_UNLABELLED = re.compile(_AFFIXED.format(_UNLABELLED_NAMES), re.IGNORECASE)
_SPLIT = re.compile(_AFFIXED.format(f"train|training|val|valid|validation|dev|eval|{_UNLABELLED_NAMES}"), re.IGNORECASE)
_CONTAINER = re.compile(r"images?|imgs?|photos|pictures|jpe?gs?|pngs?|data|files", re.IGNORECASE)
_BATCH = re.compile(
    r"(19|20)\d\d[-_.]?(0[1-9]|1[0-2]).*"
    r"|(day|week|month|date|batch|session|part|shard|chunk|run|set|cam|camera|video|clip|seq|scan|patient|subject)"
    r"[-_= ]?\d.*",
    re.IGNORECASE,
)

# The names of the folders from the source down to an image.
_Path = tuple[str, ...]


@dataclass(frozen=True)
class FolderClasses:
    # By the path of each folder that holds images. It is None where they have no class.
    by_folder: dict[str, str | None]
    warnings: list[str]

    @property
    def names(self) -> set[str]:
        return {name for name in self.by_folder.values() if name is not None}

    def of(self, image: str) -> str | None:
        return self.by_folder[_folder_of(image)]


def find_folder_classes(images: Iterable[str], level: int | None) -> FolderClasses:
    """`level` is the user's choice of the folders that are classes, counted from 1 below the source."""
    paths = {folder: tuple(folder.split("/")) if folder else () for folder in map(_folder_of, images)}
    if level:
        at_level = {folder: path[level - 1] if len(path) >= level else None for folder, path in paths.items()}
        return FolderClasses({folder: _name(own) for folder, own in at_level.items()}, warnings=[])

    children = _children(paths.values())
    splits = _find_splits(children)
    candidates = _candidates(dict.fromkeys(paths.values()), children, splits)
    chosen = {path: own[-1] if own else None for path, own in candidates.items()}
    if not any(chosen.values()) and len({split[-1] for split in splits}) > 1:
        raise InputError(
            f"The images lie in {quote_names(sorted({split[-1] for split in splits}))}, which are splits and not "
            "classes. Put them in a folder for each class, or list them with their labels in a table. If those "
            "are the classes, use --class-level."
        )
    by_folder = {folder: _name(chosen[path]) for folder, path in paths.items()}
    return FolderClasses(by_folder, _warnings(candidates, chosen))


def _folder_of(image: str) -> str:
    return image.rpartition("/")[0]


def _name(folder: str | None) -> str | None:
    return folder.removeprefix(_FOLDER_OF_LABEL) or None if folder else None


def _children(paths: Iterable[_Path]) -> dict[_Path, set[str]]:
    children = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path):
            children[path[:depth]].add(name)
    return dict(children)


def _find_splits(children: Mapping[_Path, set[str]]) -> set[_Path]:
    """Alone, a name is not enough: "train" beside "bus", and "valid" beside "invalid", are classes."""
    splits = set()
    for parent, names in children.items():
        like_splits = {name for name in names if _SPLIT.fullmatch(name)}
        for name in like_splits:
            holds_folders = (*parent, name) in children
            is_among_splits = like_splits == names and (holds_folders or len(names) > 1)
            is_beside_classes = _UNLABELLED.fullmatch(name) and len(names - like_splits) > 1
            if is_among_splits or is_beside_classes:
                splits.add((*parent, name))
    return splits


def _named_like(children: Mapping[_Path, set[str]], patterns: Sequence[re.Pattern[str]]) -> set[_Path]:
    """The folders that are named so, as all beside them are: "photos" beside "drawings" is a class."""
    return {
        (*parent, name)
        for parent, names in children.items()
        if all(any(pattern.fullmatch(name) for pattern in patterns) for name in names)
        for name in names
    }


def _candidates(
    paths: Collection[_Path], children: Mapping[_Path, set[str]], splits: set[_Path]
) -> dict[_Path, list[str]]:
    """For each path, the folders that could be its class."""
    unlabelled = _unlabelled(paths, children, splits)
    # The first of these that leaves two classes is used, so that folders named by day can be classes too.
    for patterns in ((_CONTAINER, _BATCH), (_CONTAINER,)):
        no_class = splits | _named_like(children, patterns)
        candidates = {path: [] if path in unlabelled else _candidates_of(path, no_class) for path in paths}
        if _count_classes(candidates) > 1:
            return _without_subfolders(candidates)
    return candidates


def _unlabelled(paths: Collection[_Path], children: Mapping[_Path, set[str]], splits: set[_Path]) -> set[_Path]:
    """A test split that holds images itself, unless as in "cat/test", or in one folder that no other split has."""
    unlabelled = set()
    for split in splits:
        if not _UNLABELLED.fullmatch(split[-1]):
            continue
        parent = split[:-1]
        others = [(*parent, name) for name in children[parent] if name != split[-1]]
        if not any(other in splits and other in paths for other in others):
            unlabelled.add(split)
        own = children.get(split, set())
        elsewhere = {name for other in others if other in splits for name in children.get(other, ())}
        if len(own) == 1 and len(elsewhere) > 1 and own.isdisjoint(elsewhere):
            unlabelled.add((*split, *own))
    return unlabelled


def _count_classes(candidates: dict[_Path, list[str]]) -> int:
    return len({own[-1] for own in candidates.values() if own})


def _without_subfolders(candidates: dict[_Path, list[str]]) -> dict[_Path, list[str]]:
    """Where two classes hold images themselves, a folder below one of them is no class of its own."""
    holding = {tuple(own) for own in candidates.values() if own}
    depth = min(len(own) for own in holding)
    topmost = {own for own in holding if len(own) == depth}
    if len(topmost) < 2:
        return candidates
    return {path: own[:depth] if tuple(own[:depth]) in topmost else own for path, own in candidates.items()}


def _candidates_of(path: _Path, no_class: set[_Path]) -> list[str]:
    marked = [name for name in path if name.startswith(_FOLDER_OF_LABEL)]
    return marked[:1] or [name for depth, name in enumerate(path, start=1) if path[:depth] not in no_class]


def _warnings(candidates: dict[_Path, list[str]], chosen: dict[_Path, str | None]) -> list[str]:
    warnings = []
    without_class = sorted("/".join(path) or "." for path, own in chosen.items() if own is None)
    if without_class and any(chosen.values()):
        warnings.append(
            f"The images in {quote_names(without_class, most=3)} lie in no class's folder, so have no label. "
            "If that is a class, choose the level of the classes with --class-level."
        )
    shared = set.intersection(*(set(own) for own in candidates.values() if own)) if any(chosen.values()) else set()
    for path, own in candidates.items():
        is_plainly_no_class = _CONTAINER.fullmatch(path[-1]) or _SPLIT.fullmatch(path[-1]) if path else True
        is_above = own and own[-1] != path[-1] and not is_plainly_no_class and not own[-1].startswith(_FOLDER_OF_LABEL)
        if len(set(own) - shared) > 1 or is_above:
            warnings.append(
                f"The images in {'/'.join(path)!r} were given the class {own[-1]!r}, and so on for other folders. "
                "If the classes are another level of folders, choose it with --class-level."
            )
            break
    return warnings
