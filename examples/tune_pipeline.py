"""Choose and tune a classifier of handwritten digits. Needs scikit-learn.

The data is the set of Alpaydin and Kaynak that ships with scikit-learn. Each setting applies only
to some choices. The pipeline is tuned by cross-validation and judged on held-out rows.
"""

import argparse
import itertools
from typing import Any

from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC

import edaforge as ef
from edaforge import plots

MODELS = {"svm": SVC, "neighbours": KNeighborsClassifier, "ridge": RidgeClassifier}
SPACE = {
    "reduce": ef.Choice([False, True]),
    "components": ef.Integer(2, 50, when={"reduce": True}),
    "model": ef.Choice(list(MODELS)),
    "kernel": ef.Choice(["rbf", "poly"], when={"model": "svm"}),
    "C": ef.Real(1e-2, 1e3, log=True, when={"model": "svm"}),
    "gamma": ef.Real(1e-4, 10, log=True, when={"model": "svm"}),
    "degree": ef.Integer(2, 5, when={"kernel": "poly"}),
    "n_neighbors": ef.Integer(1, 50, log=True, when={"model": "neighbours"}),
    "alpha": ef.Real(1e-3, 1e3, log=True, when={"model": "ridge"}),
}


def pipeline(x: dict[str, Any]) -> Pipeline:
    """`x` has only the settings that apply, so the rest of it can go straight to the model."""
    settings = dict(x)
    first = [PCA(settings.pop("components"), random_state=0)] if settings.pop("reduce") else []
    return make_pipeline(*first, MODELS[settings.pop("model")](**settings))


def main(evaluations: int, report: str | None) -> None:
    images, labels = load_digits(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(
        images / 16, labels, train_size=450, stratify=labels, random_state=0
    )

    def accuracy(x: dict[str, Any]) -> float:
        return cross_val_score(pipeline(x), train, train_labels, cv=3).mean()

    result = ef.maximize(accuracy, SPACE, max_evaluations=evaluations, rng=1)
    held_out = pipeline(result.x).fit(train, train_labels).score(test, test_labels)
    print(result.x)
    print(f"cross-validated {result.fun:.4f}, held out {held_out:.4f}")
    effects = plots.effects(result)
    foremost = ", ".join(itertools.islice(effects.importance, 3)) or "unknown"
    print(f"what matters most: {foremost} (trust {effects.trust:.2f})")
    if report:
        ef.write_report(result, report)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=60)
    parser.add_argument("--report", help="write a report to this .html file")
    main(**vars(parser.parse_args()))
