"""Check a saved ensemble, since compiled code follows its trees' indices without looking."""

from __future__ import annotations

from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

TYPES = (
    *("Pipeline", "SimpleImputer", "MinMaxScaler", "LogisticRegression"),
    *("MLPClassifier", "AdamOptimizer", "LabelBinarizer"),
    *("RandomForestClassifier", "DecisionTreeClassifier", "Tree"),
)
_KINDS = {
    "logistic": LogisticRegression,
    "perceptron": MLPClassifier,
    "forest": RandomForestClassifier,
}
_SPLIT_FIELDS = {
    "split_feature": int,
    "threshold": float,
    "decision_type": int,
    "left_child": int,
    "right_child": int,
}
_MOST_FEATURES = 10_000


def checked_members(members: dict[str, Any], classes: int) -> dict[str, Any]:
    """The members, ready for use. A ValueError says which of them is unsound."""
    for name, kind in _KINDS.items():
        if type(members[name]) is not kind:
            raise ValueError(f"its {name} is something else")
    if not 0 < (features := int(members["logistic"].n_features_in_)) <= _MOST_FEATURES:
        raise ValueError(f"it takes {features:,} features")
    if not all(_is_sound(one, features) for one in members["forest"].estimators_):
        raise ValueError("its forest is unsound")
    text = _rewritten(members["boosting"], features, classes)
    return members | {"boosting": lightgbm.Booster(model_str=text)}


def _is_sound(estimator: Any, features: int) -> bool:
    if type(estimator) is not DecisionTreeClassifier or estimator.n_features_in_ != features:
        return False
    tree = estimator.tree_
    inner = np.flatnonzero(tree.children_left != -1)
    children = np.stack([tree.children_left, tree.children_right])[:, inner]
    fits = (children > inner) & (children < tree.node_count)
    return bool(tree.node_count > 0 and fits.all() and _within(tree.feature[inner], features))


def _rewritten(text: str, features: int, classes: int) -> str:
    """LightGBM's text anew, from checked numbers alone. Its parser trusts every count and size."""
    trees = text.partition("end of trees")[0].split("\nTree=")[1:]
    if not trees or classes < 2 or len(trees) % classes:
        raise ValueError("its boosted trees do not fit its classes")
    lines = [
        *("tree", "version=v4", "label_index=0", f"max_feature_idx={features - 1}"),
        *(f"num_class={classes}", f"num_tree_per_iteration={classes}"),
        f"objective=multiclass num_class:{classes}",
        "feature_names=" + " ".join(f"Column_{i}" for i in range(features)),
        "feature_infos=" + " ".join(["none"] * features),
    ]
    for number, tree in enumerate(trees):
        lines += ["", f"Tree={number}", *_tree_lines(tree, features)]
    return "\n".join([*lines, "", "end of trees", ""])


def _tree_lines(text: str, features: int) -> list[str]:
    given = dict(line.partition("=")[::2] for line in text.splitlines())
    leaves = np.array(given["leaf_value"].split(), float)
    splits: dict[str, NDArray[Any]] = {
        key: np.array(given[key].split(), kind) for key, kind in _SPLIT_FIELDS.items()
    }
    children = np.stack([splits["left_child"], splits["right_child"]])
    # A child is a later split, or the complement of a leaf's number.
    later = (children > np.arange(children.shape[1])) & (children < len(leaves) - 1)
    if not (
        all(len(values) == len(leaves) - 1 for values in splits.values())
        and _within(~children[~later], len(leaves))
        and _within(splits["split_feature"], features)
        and np.isin(splits["decision_type"], range(0, 12, 2)).all()  # Odd ones are categorical.
    ):
        raise ValueError("its boosted trees are unsound")
    fields = {"num_leaves": np.array([len(leaves)]), "leaf_value": leaves, **splits}
    return ["num_cat=0", *(f"{k}={' '.join(map(repr, v.tolist()))}" for k, v in fields.items())]


def _within(indices: NDArray[Any], count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())
