"""Fits the networks to the simulated worlds: quantiles of the log dimension, and the kind of world."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn import functional

from uncurse.measures.dimension.auto.network import KINDS, forward

_MEMBERS, _HIDDEN = 3, 64
_BATCH, _RATE, _DECAY = 256, 3e-3, 0.1
_JITTER = 0.05  # standard deviations, added to each clue
_TORCH = SimpleNamespace(
    join=partial(torch.cat, dim=-1),
    exp=torch.exp,
    silu=functional.silu,
    softmax=partial(torch.softmax, dim=-1),
)


def _pinball(error, quantile):
    return torch.maximum(quantile * error, (quantile - 1) * error)


def _loss(belief, truth, kinds):
    misses = (
        2 * _pinball(truth.nan_to_num() - belief.middle, 0.5)
        + 2 * _pinball(truth.nan_to_num() - belief.low, 0.025)
        + 2 * _pinball(truth.nan_to_num() - belief.high, 0.975)
    )
    confusion = functional.cross_entropy(belief.kinds.transpose(1, 2), kinds)
    return (misses * truth.isfinite()).mean() + 0.05 * confusion


def fit(worlds, epochs):
    torch.manual_seed(0)
    readings, clues, truth = (
        torch.tensor(column, dtype=torch.float32)
        for column in (worlds["readings"], worlds["clues"], np.log(worlds["dimensions"]))
    )
    kinds, inputs = torch.tensor(worlds["kinds"]), torch.cat([readings, clues], dim=-1)
    table = {"center": inputs.mean(0), "scale": inputs.std(0) + 1e-3}
    widths = [inputs.shape[1], _HIDDEN, _HIDDEN, _HIDDEN, 3 + KINDS + readings.shape[1]]
    learned = {}
    for layer in range(4):
        size = (0.1 if layer == 3 else 1) / widths[layer] ** 0.5
        learned[f"weights{layer}"] = torch.nn.Parameter(
            torch.randn(_MEMBERS, *widths[layer : layer + 2]) * size
        )
        learned[f"biases{layer}"] = torch.nn.Parameter(torch.zeros(_MEMBERS, 1, widths[layer + 1]))
    table |= learned

    steps = epochs * len(truth) // _BATCH
    optimizer = torch.optim.AdamW(learned.values(), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        rows = torch.randint(len(truth), (_MEMBERS, _BATCH))
        shaken = clues[rows] + _JITTER * table["scale"][-clues.shape[1] :] * torch.randn(
            _BATCH, clues.shape[1]
        )
        optimizer.zero_grad()
        _loss(forward(table, readings[rows], shaken, _TORCH), truth[rows], kinds[rows]).backward()
        optimizer.step()
        schedule.step()
    return {name: values.detach().numpy().astype(np.float16) for name, values in table.items()}
