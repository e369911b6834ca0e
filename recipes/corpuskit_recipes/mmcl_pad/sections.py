"""What the report gains: the PAD errors, t-SNE plots (Figures 10, 11) and attention (Figure 12)."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.manifold import TSNE

from corpuskit.errors import counted
from corpuskit.report.figures import SENSOR_COLOURS
from corpuskit_recipes.core.recipe import Section, Tested
from corpuskit_recipes.mmcl_pad.config import STREAMS, MmclPadConfig, Pad
from corpuskit_recipes.mmcl_pad.ratings import COLUMNS, DIMENSIONS, unit_labels

_SPACES = {"encoded": "the encoders' means", "fused": "after fusion"}
_MOST_FOLDS = 3
_MOST_POINTS = 600
_FEWEST_POINTS = 5


def pad_errors(table: pd.DataFrame, folds: list[Tested], pad: Pad) -> list[Section]:
    if pad.labels == "categories":
        text = "Each emotion's vector from the paper stood in for ratings, so there is no RMSE."
        return [Section("PAD", text)]
    if pad.labels not in COLUMNS or not pad.scale:
        return []
    low, high = pad.scale
    errors = []
    for fold in folds:
        job = fold.job
        trained = pd.DataFrame(unit_labels(job.table.loc[job.train], pad))
        means = trained.groupby(job.labels[job.train]).mean().reindex(fold.labels)
        said = np.stack([fold.outputs.columns[name] for name in DIMENSIONS], 1)
        guesses = [(said - low) / (high - low), means.fillna(trained.mean()).to_numpy()]
        errors.append(np.stack(guesses, 1) - unit_labels(table.iloc[fold.rows], pad)[:, None])
    rated = np.concatenate(errors)
    if not len(rated := rated[~np.isnan(rated).any((1, 2))]):
        return [Section("PAD", "No test utterance has ratings, so there is no RMSE.")]
    model, baseline = np.sqrt(np.square(rated).mean(0))
    span, scale = high - low, f"{low:g}-{high:g}"
    columns = {
        "rmse_{}": (f"RMSE on {scale}", model * span),
        "rmse_{}_class_mean": (f"class mean's on {scale}", baseline * span),
        "rmse_{}_unit": ("RMSE on 0-1", model),
        "rmse_{}_unit_class_mean": ("class mean's on 0-1", baseline),
    }
    metrics = {
        key.format(name): value
        for key, (_, values) in columns.items()
        for name, value in zip(DIMENSIONS, values, strict=True)
    }
    text = (
        f"Against the {pad.labels} mean ratings of {counted(len(rated), 'test utterance')}. The "
        "class mean is that of the training utterances with the same true emotion, which the "
        "model is not told: only a lower error shows that it hears more than the emotion."
    )
    shown = pd.DataFrame(dict(columns.values()), pd.Index(DIMENSIONS, name="dimension"))
    return [Section("PAD", text, shown.map("{:.3f}".format), metrics=metrics)]


def embeddings(folds: list[Tested], classes: list[str], seed: int) -> list[Section]:
    """Each fold has a model, and so a space, of its own."""
    drawn = [fold for fold in folds if len(fold.rows) >= _FEWEST_POINTS][:_MOST_FOLDS]
    if not drawn:
        return []
    figure, palette = (
        Figure((8.6, 0.4 + 2.6 * len(drawn))),
        np.resize(SENSOR_COLOURS, len(classes)),
    )
    for fold, axes in zip(drawn, figure.subplots(len(drawn), 2, squeeze=False), strict=True):
        some = np.random.default_rng(seed).permutation(len(fold.rows))[:_MOST_POINTS]
        perplexity = min(30, len(some) / 4)
        tsne = TSNE(perplexity=perplexity, metric="cosine", init="random", random_state=seed)
        for ax, (space, title) in zip(axes, _SPACES.items(), strict=True):
            x, y = tsne.fit_transform(fold.outputs.arrays[space][some]).T
            ax.scatter(x, y, 18, palette[fold.labels[some]], linewidths=0)
            ax.set(title=f"{fold.job.name}: {title}", xticks=[], yticks=[])
            ax.margins(0.06)
    dots = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in palette]
    figure.legend(dots, classes, loc="outside right upper")
    text = "Test utterances by their true class. Distances between clusters mean little."
    return [Section("t-SNE", text, figure=figure)]


def attention(table: pd.DataFrame, fold: Tested, config: MmclPadConfig) -> list[Section]:
    keys, *queries = config.ordered_streams
    if config.fusion != "attention" or not queries:
        return []
    example = table.iloc[fold.rows[0]]
    seconds = min(example["duration"], config.window_s)
    figure = Figure((4.7 * len(queries), 3.9))
    for name, ax in zip(queries, figure.subplots(1, len(queries), squeeze=False)[0], strict=True):
        image = ax.imshow(
            fold.outputs.arrays[f"attention {name}"],
            norm=PowerNorm(0.35),
            origin="lower",
            extent=(0, seconds, 0, seconds),
            interpolation="nearest",
        )
        ax.set(title=f"{STREAMS[name]} attends to {STREAMS[keys]}")
        ax.set(xlabel=f"{STREAMS[keys]} key (s)", ylabel=f"{STREAMS[name]} query (s)")
        figure.colorbar(image, label="weight", shrink=0.85)
    text = (
        f"For {example['id']}, the first test utterance of {fold.job.name}. The weights are the "
        f"mean of {counted(config.heads, 'head')}, and each row's add up to 1."
    )
    return [Section("Attention", text, figure=figure)]
