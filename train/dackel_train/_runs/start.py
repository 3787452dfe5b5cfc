"""Starting and resuming runs. Torch is loaded only once the config has been checked."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from dackel_agents._jobs.extras import require_extra
from dackel_agents._jobs.progress import progress_bar

from .._config.reader import Draft, Given
from .._config.training import TrainConfig
from .folder import Row, RunFolder, unused_folder


def train(
    config: Given,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Iterable[str] = (),
    progress: bool = False,
) -> Path:
    """Train from a config's path, a shipped config's name or a mapping. Returns the run folder.

    `overrides` are texts of the form `key.path=value`. `out` defaults to a new folder in `runs`.
    """
    draft = Draft.read(config).override(overrides)
    folder = RunFolder(unused_folder(draft.name) if out is None else Path(out))
    return run(draft.check(TrainConfig), folder, progress, is_new=True)


def resume(folder: str | PathLike[str], *, progress: bool = False) -> Path:
    """Go on with a run from its latest checkpoint. A finished run stays as it is."""
    opened = RunFolder(Path(folder))
    return run(opened.config(), opened, progress, is_new=False)


def run(config: TrainConfig, folder: RunFolder, progress: bool, is_new: bool) -> Path:
    require_extra("train", "training")
    if is_new:
        folder.require_free()
    with progress_bar("Training", config.steps, "steps", progress) as show:
        from .loop import Run

        prepared = Run(config, folder)
        if is_new:
            folder.require_free()
            folder.create(config)
        evaluation = ""

        def report(row: Row) -> None:
            nonlocal evaluation
            if "win_share" in row:
                evaluation = (
                    f"wins {row['win_share']:.1%} vs {Path(config.evaluation.opponent).name}"
                )
            show(row["steps"], evaluation)

        try:
            prepared.finish(report)
        except (KeyboardInterrupt, OSError) as error:
            error.add_note(f"Go on with: dackel train --resume {folder.path}")
            raise
        except FloatingPointError as error:
            error.add_note(f"The last good checkpoint is {folder.checkpoint_file}")
            raise
    return folder.path
