"""Sums a sweep's runs up over their seeds."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from dackel_agents._jobs.tables import as_text, write_csv
from dackel_env._base.arrays import Array
from dackel_env._base.files import write_file
from dackel_env._base.formats import Format

from .._runs.curves import draw_curves
from .._runs.folder import RunFolder
from .job import Job

FORMAT = Format("dackel-sweep", "sweep", has_env_version=False)
_RESAMPLES = 5000


def interquartile_mean(scores: Array) -> tuple[Array, Array, Array]:
    """Over the first axis, with the ends of a 95% percentile bootstrap interval."""
    draws = np.random.default_rng(0).integers(len(scores), size=(_RESAMPLES, len(scores)))
    resampled = np.stack([stats.trim_mean(column[draws], 0.25, axis=1) for column in scores.T], 1)
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return np.asarray(stats.trim_mean(scores, 0.25)), low, high


def report(
    path: Path, settings: dict[str, list[Job]], failures: list[dict[str, str]]
) -> dict[str, Any]:
    results, curves = [], {}
    for label, jobs in settings.items():
        finished = [job for job in jobs if RunFolder(job.path).is_finished()]
        if not finished:
            continue
        config = finished[0].config
        steps = np.linspace(0, config.steps, config.evaluation.times + 1)
        scores = np.array([_scores_at(steps, RunFolder(job.path)) for job in finished])
        middle, low, high = interquartile_mean(scores)
        curves[label] = list(zip(steps, middle, low, high, strict=True))
        results.append(
            {
                "setting": label,
                "seeds": [job.config.seed for job in finished],
                "win_shares": scores[:, -1].tolist(),
                "iqm": float(middle[-1]),
                "ci95": [float(low[-1]), float(high[-1])] if len(finished) > 1 else None,
            }
        )
    summary = FORMAT.header | {"folder": str(path), "settings": results, "failures": failures}
    write_file(path / "sweep.json", json.dumps(summary, indent=2) + "\n")
    lines = (
        [as_text(r["setting"]), len(r["seeds"]), r["iqm"], *(r["ci95"] or ("", ""))]
        for r in results
    )
    write_csv(path / "sweep.csv", [["setting", "runs", "iqm", "iqm_low", "iqm_high"], *lines])
    if curves:
        title = "Interquartile mean over seeds, with 95% bootstrap intervals"
        draw_curves(path / "learning_curves.png", curves, title, None)
    return summary


def _scores_at(steps: Array, folder: RunFolder) -> Array:
    """Runs evaluate at slightly different steps, each at the end of an update."""
    rows = [row for row in folder.metrics() if "win_share" in row]
    scores = np.interp(steps, [row["steps"] for row in rows], [row["win_share"] for row in rows])
    scores[-1] = rows[-1]["win_share"]
    return scores
