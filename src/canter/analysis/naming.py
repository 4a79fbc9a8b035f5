"""Names that tell runs and studies apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from canter.runs import Run


def of_runs(runs: Sequence[Run]) -> list[str]:
    folders = of_paths([run.path for run in runs])
    return distinct(run.title or folder for run, folder in zip(runs, folders, strict=True))


def of_paths(paths: Sequence[Path]) -> list[str]:
    """The fewest last parts of the paths that tell them apart."""
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = ["/".join(path.parts[-depth:]) for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    return names


def distinct(names: Iterable[str]) -> list[str]:
    """A name that comes again gets a number."""
    seen, labels = Counter[str](), []
    for name in names:
        seen[name] += 1
        labels.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return labels
