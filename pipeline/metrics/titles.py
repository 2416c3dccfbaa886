"""The words for results that the terminal and the report share."""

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
    """Those that have something to show."""
    return {
        name: figure
        for name, figure in metrics.items()
        if name in columns and not np.isnan(columns[name]).all()
    }


def level_titles(method: Method[Any], summary: Summary) -> dict[str, Metric]:
    return filled({**_FIT, **method.outputs.metrics, **AGREEMENTS}, summary.levels)
