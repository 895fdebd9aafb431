"""Schedules do not depend on `--total_steps`, so a finished run can be resumed to go further."""

from __future__ import annotations

import tf_util as U


def ramp(start: float, end: float, steps: int) -> U.PiecewiseSchedule:
    """Returns a schedule that goes from `start` to `end` in `steps` steps, and stays there."""
    return U.PiecewiseSchedule([(0, start), (steps, end)], outside_value=end)
