"""A run from start to score: `train` and `resume`."""

import logging
import os
import shlex
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from canter.errors import InputError
from canter.runs import Run, folder, metrics
from canter.runs.checkpoint import Checkpoint
from canter.runs.documents import Manifest, Result
from canter.runs.provenance import Provenance
from canter.runs.writer import Writer, write_manifest
from canter.settings.model import RESUMABLE, SCORE_EPISODES, STOPS, Settings
from canter.settings.parse import parse
from canter.tasks.names import find_task
from canter.training import plan
from canter.training.arena import Arena
from canter.training.filming import filming_meanwhile
from canter.training.loop import Callback, met_stop, run_loop
from canter.training.scoring import check_fit, score

log = logging.getLogger(__name__)


def train(
    task: str | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> Run:
    """Train a policy, score it and film it.

    `settings` have the names of the command line's flags, and win over the TOML file `config`.
    `callback` gets a `Progress` after each iteration, and ends the search by returning True.
    """
    given = parse({"task": task, **settings}, config)
    out = given.out and given.out.expanduser()
    outlined = plan.outline(given)
    if out:
        folder.check_vacant(out)
    with Arena(outlined) as arena:
        resolved, algorithm = plan.resolve(outlined, arena.engine.spaces)
        manifest = Manifest(
            datetime.now(UTC).isoformat(timespec="seconds"),
            replace(resolved, engine=arena.engine.name),  # type: ignore[arg-type]
            algorithm,
            Provenance.here(arena.task, arena.engine.name),
            metrics.columns(algorithm.directions),
        )
        path = folder.make(out, resolved.task)
        with folder.locked(path):
            folder.check_vacant(path)  # another process may have come first
            write_manifest(path, manifest)
            return _complete(arena, Run(path), manifest, callback)


def resume(
    path: str | os.PathLike[str], *, callback: Callback | None = None, **settings: Any
) -> Run:
    """Continue a run. Any stop given here replaces all of its earlier stops."""
    with folder.locked(Run(path).path):
        run = Run(path)  # again, now that nobody else can change it
        state, revised = run.checkpoint, _revised(run.settings, settings)
        if state:
            revised = plan.with_budget(revised, state.last.spaces)
        manifest = replace(run.manifest, settings=revised)
        if state and run.result and (stop := met_stop(state, manifest.settings)):
            log.warning(
                f"The run has already met its stop ({stop}). Stops are totals: to go on, give "
                f"more than its {state.search.iteration:,} iterations, {state.search.steps:,} "
                f"steps or {state.seconds:.1f} s."
            )
            Writer(run).save(state, [])  # restores a policy file that was lost
            return run
        _check_provenance(manifest)
        with Arena(manifest.settings) as arena:
            if state:
                check_fit(state.last, arena.task, arena.engine.spaces)
            manifest = replace(manifest, settings=plan.with_budget(revised, arena.engine.spaces))
            return _complete(arena, run, manifest, callback)


def _complete(arena: Arena, run: Run, manifest: Manifest, callback: Callback | None) -> Run:
    settings, writer, start = manifest.settings, Writer(run), run.checkpoint
    if manifest != run.manifest:
        write_manifest(run.path, manifest)
    log.info(f"Training {settings.task} in {_short(run.path)}")
    try:
        state, stop = run_loop(arena, manifest, writer, start, callback)
        if settings.target is not None and stop != "target":
            log.warning(f"The run met its stop ({stop}) before the target was confirmed.")
        with filming_meanwhile(run.path, settings, state):
            writer.finish(state, _result(arena, settings, state, stop))
    except BaseException as error:
        error.add_note(f"Continue the run with: canter resume {shlex.quote(_short(run.path))}")
        raise
    return Run(run.path)


def _result(arena: Arena, settings: Settings, state: Checkpoint, stop: str) -> Result:
    log.info(f"Scoring {SCORE_EPISODES} fresh episodes on stock Gymnasium.")
    scored = score(arena, state.best.policy, settings.seed)
    return Result(
        task=settings.task,
        engine=settings.engine,
        stopped=stop,
        iterations=state.search.iteration,
        episodes=state.search.episodes,
        steps=state.search.steps,
        search_seconds=state.seconds,
        best_iteration=state.best.evaluation.iteration,
        score=scored.mean,
        score_std=scored.std,
        score_returns=scored.returns.tolist(),
        best_start=state.best.evaluation.start,
        starts=state.search.begun,
    )


def _revised(stored: Settings, given: dict[str, Any]) -> Settings:
    given = {name: value for name, value in given.items() if value is not None}
    if fixed := [name for name in given if name not in RESUMABLE]:
        raise InputError(
            f"A resumed run cannot change {', '.join(fixed)}; only {', '.join(RESUMABLE)}. "
            "Train a new run for that."
        )
    parsed = parse({"task": stored.task, **given})
    # The number of workers belongs to the machine, so it is not carried over.
    changed = {"workers", *given, *(STOPS if given.keys() & STOPS else ())}
    return replace(stored, **{name: getattr(parsed, name) for name in changed})


def _check_provenance(manifest: Manifest) -> None:
    task = find_task(manifest.task.id, manifest.task.kwargs)
    here = Provenance.here(manifest.task, manifest.settings.engine)
    if here.model_sha256 != manifest.provenance.model_sha256:
        raise InputError(
            f"{task.kwargs['xml_file']} has changed since this run began, so it is another "
            "robot. Restore the file, or train a new run."
        )
    if changes := here.changes_since(manifest.provenance):
        log.warning(
            f"Since this run began, {'; '.join(changes)}. It goes on, but may not match an "
            "unbroken run bit for bit."
        )


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
