"""The column titles that the terminal and the report share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from narrows.model.method import Method, Metric
from narrows.model.summary import Columns, Summary

_FIT = {"objective": Metric("objective", 4), "held_out": Metric("held-out", 4)}
AGREEMENTS = {
    "group_ami": Metric("AMI with groups", 3),
    "agreement": Metric("restarts' ARI", 3),
    "ami": Metric("AMI", 3),
    "ari": Metric("ARI", 3),
    "accuracy": Metric("accuracy", 3),
}


def filled(metrics: Mapping[str, Metric], columns: Columns) -> dict[str, Metric]:
    """Return the metrics whose column exists and is not all NaN."""
    present = (name for name in metrics if name in columns)
    return {name: metrics[name] for name in present if not np.isnan(columns[name]).all()}


def level_titles(method: Method[Any], summary: Summary) -> dict[str, Metric]:
    """Return the metrics to show in a method's table of k, in order."""
    return filled({**_FIT, **method.outputs.metrics, **AGREEMENTS}, summary.levels)
