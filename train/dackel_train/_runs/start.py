"""Starts and resumes runs. It imports torch only after the config has passed its checks."""

from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from pathlib import Path

from dackel_agents._output.extras import require_extra
from dackel_agents._output.folders import unused_path
from dackel_agents._output.progress import progress_bar
from dackel_env import DackelError
from dackel_env._base.errors import brief
from dackel_env._base.files import locked

from .._config.completion import completed
from .._config.reader import Draft, Given
from .._config.sources import Sources
from .._config.training import TrainConfig, require_effect
from .curves import draw_learning_curve, is_picture, short_name
from .folder import RunFolder, warn_of_stored_goal
from .guard import guarded
from .identities import with_moves
from .metrics import Callback, Row, has_rows, write_metrics


def train(
    config: Given,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Iterable[str] = (),
    progress: bool = False,
    callback: Callback | None = None,
) -> Path:
    """Train an agent, and return its run folder.

    Args:
        config: A config's path, a shipped config's name, or a mapping with its keys.
        out: The run folder, which must be new or empty. By default it is `runs/NAME`.
        overrides: Texts of the form `key.path=value`, which change `config`.
        progress: Whether to show progress on standard error.
        callback: Called after each update with its row of metrics and the current agent. It
            raises `StopIteration` to stop early. Whatever it raises, the run is saved first.

    Example:
        ```python
        folder = train("quick", overrides=["seed=1"], callback=lambda row, agent: print(row))
        ```
    """
    checked, folder = planned(config, out, overrides)
    return run(checked, folder, progress=progress, callback=callback, must_be_new=True)


def resume(
    folder: str | PathLike[str], *, progress: bool = False, callback: Callback | None = None
) -> Path:
    """Go on with a run from its latest save, and return its folder. A finished run stays as it is.

    Args:
        folder: The run folder.
        progress: Whether to show progress on standard error.
        callback: As for `train`.

    Example:
        ```python
        resume("runs/quick", progress=True)
        ```
    """
    return run(*reopened(folder), progress=progress, callback=callback)


def planned(
    config: Given, out: str | PathLike[str] | None, overrides: Iterable[str]
) -> tuple[TrainConfig, RunFolder]:
    """Check a new run's config and choose its folder, without writing anything."""
    draft = Draft.read(config).override(overrides)
    folder = RunFolder(unused_path(Path("runs", draft.name)) if out is None else Path(out))
    checked = completed(draft)
    require_effect([(draft, checked)])
    warn_of_stored_goal(draft, checked)
    folder.require_free(checked)
    return checked, folder


def reopened(path: str | PathLike[str]) -> tuple[TrainConfig, RunFolder]:
    folder = RunFolder(Path(path))
    return folder.config(), folder


def run_guarded(
    config: TrainConfig, folder: RunFolder, time_limit: float | None, must_be_new: bool
) -> Path:
    """Call `run`, in a child process if a user's code takes part, so that a crash is reported."""
    sources = None if folder.is_finished() else _sources_for(config, folder)
    work = partial(run, config, folder, sources, progress=True, must_be_new=must_be_new)
    try:
        return guarded(work, sources.own_code if sources else (), time_limit)
    except (KeyboardInterrupt, ChildProcessError) as error:
        if folder.about_file.exists():
            error.__notes__ = [f"Go on with: dackel train --resume {folder.path}"]
        raise


def _sources_for(config: TrainConfig, folder: RunFolder) -> Sources:
    """Read the config's agents and code. A run that has been saved no longer needs `init`."""
    return Sources.of(config, with_init=not folder.resume_file.exists())


def run(
    config: TrainConfig,
    folder: RunFolder,
    sources: Sources | None = None,
    *,
    progress: bool = False,
    callback: Callback | None = None,
    must_be_new: bool = False,
) -> Path:
    """Start or resume a run. After Ctrl-C or SIGTERM, it saves and raises KeyboardInterrupt."""
    require_extra("train", "training")
    if callback is not None and not callable(callback):
        raise DackelError(f"callback must be a function, not {brief(callback)}")
    if must_be_new:
        folder.require_free(config)
    elif folder.is_finished():
        mend(folder, config)
        return folder.path
    sources = sources or _sources_for(config, folder)
    with progress_bar("Training", config.steps, "steps", progress) as show:
        from .loop import Run

        if folder.about_file.exists():
            folder.require_same(sources, config)
            identities = folder.identities()
        else:
            identities = with_moves(sources, config)
        prepared = Run(config, folder, sources)
        with locked(folder.path):
            if must_be_new or not folder.about_file.exists():
                folder.require_free(config)
                folder.create(config, identities, prepared.device)
            try:
                prepared.finish(_reporter(config, show), callback)
            except (KeyboardInterrupt, OSError) as error:
                error.add_note(f"Go on with: dackel train --resume {folder.path}")
                raise
            except FloatingPointError as error:
                error.add_note(f"The last good checkpoint is {folder.checkpoint_file}")
                raise
    return folder.path


def mend(folder: RunFolder, config: TrainConfig) -> None:
    """Write a finished run's metrics.csv and learning curve again, if they are damaged."""
    if rows := folder.metrics():
        if not has_rows(folder.metrics_file, rows):
            write_metrics(folder.metrics_file, rows)
        if not is_picture(folder.curve_file):
            draw_learning_curve(folder.curve_file, rows, config)


def _reporter(config: TrainConfig, show: Callable[[float, str], None]) -> Callable[[Row], None]:
    """Return a function that moves the progress bar, with the latest evaluation as its note."""
    note, opponent = "", short_name(config.evaluation.opponent[0])

    def report(row: Row) -> None:
        nonlocal note
        if "exploitability" in row:
            note = f"exploitability {row['exploitability']:.3f}"
        elif "win_share" in row:
            note = f"wins {row['win_share']:.1%} vs {opponent}"
        elif "truncated" in row:
            note = "no game has a winner"
        show(row["steps"], note)

    return report
