"""netspec as scikit-learn estimators."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from netspec import formats
from netspec.analysis.experiments.folds import clustered_splits
from netspec.data.tables import fold, read_table
from netspec.data.tables.frames import is_categorical
from netspec.data.tables.spelling import MARKERS, spelled
from netspec.data.targets import Target
from netspec.errors import listed, quoted
from netspec.formats.draft import free_name
from netspec.formats.scikit import named_inputs
from netspec.model.metrics import cutoff
from netspec.network import Network
from netspec.network.loading import from_dict
from netspec.network.predictor import Columns
from netspec.scaffold.kinds import kind_of
from netspec.scaffold.selection import MOST_FEATURES, select
from netspec.spec.columns import with_own_category
from netspec.spec.text import Document

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "netspec's estimators need scikit-learn 1.6 or later: pip install scikit-learn"
    ) from error

Array = NDArray[Any]

_MOST_CODES = 12


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        spec: Any = None,
        *,
        variant: str | None = None,
        set: Mapping[str, Any] | None = None,
        hidden: int | Sequence[int] | None = None,
        activation: str | None = None,
        additive: bool = False,
        optimizer: str | None = None,
        decay: float | None = None,
        epochs: int | None = None,
        restarts: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.spec, self.variant, self.set = spec, variant, set
        self.hidden, self.activation, self.additive = hidden, activation, additive
        self.optimizer, self.decay, self.epochs, self.restarts = optimizer, decay, epochs, restarts
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _features(self, X: Any, *, reset: bool) -> Columns:
        """X as columns: under their own names, else in the order of the spec's inputs, else as x0, x1, ..."""
        is_frame = hasattr(X, "columns")
        if is_frame:
            validate_data(self, X, reset=reset, skip_check_array=True)
            cells = [np.asarray(X[name]) for name in X.columns]
        else:
            dtype = np.float64 if self.spec is None else None
            cells = list(validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite="allow-nan").T)
        if reset:
            plain = (
                [f"x{k}" for k in range(len(cells))]
                if self.spec is None
                else self._given().encoding.input_columns
            )
            self._columns = list(getattr(self, "feature_names_in_", plain))
            declared = [is_categorical(X[name]) for name in (X.columns if is_frame else ())]
            self._categorical = set(compress(self._columns, declared))
        if len(self._columns) != len(cells):
            raise ValueError(f"X has {len(cells)} features, but the spec reads {listed(self._columns)}")
        return dict(zip(self._columns, cells, strict=True))

    def _given(self) -> Network:
        if isinstance(self.spec, str | os.PathLike):
            return formats.load(self.spec, variant=self.variant, set=self.set or ())
        net = self.spec if isinstance(self.spec, Network) else from_dict(self.spec)
        return net.overlay(self.set or (), variant=self.variant)

    def _network(self, rows: Columns, outputs: Sequence[Document]) -> Network:
        """The user's network; or else one that leads from the columns to a node for each of `outputs`."""
        if self.spec is not None:
            net = self._given()
            net.require_outputs()
            return net
        entries = [_input(name, cells, name in self._categorical) for name, cells in rows.items()]
        for entry, cells in zip(entries, rows.values(), strict=True):
            if (
                self._is_default_model
                and cells.dtype.kind == "f"
                and "categories" not in entry
                and np.isnan(cells).any()
            ):
                entry["missing"] = "own" if len(rows) <= MOST_FEATURES else "mean"
        inputs = named_inputs(list(rows), entries)
        taken, nodes, source = {*inputs, *rows}, {}, "inputs"
        sizes = (
            []
            if self._is_default_model
            else np.atleast_1d(8 if self.hidden is None else self.hidden).tolist()
        )
        for layer, size in enumerate(sizes, 1):
            name = free_name(f"h{layer}", taken)
            nodes[name], source = (
                {"from": [source], "size": size, "activation": self.activation or "tanh"},
                name,
            )
        names = [free_name("y" if len(outputs) == 1 else f"y{k}", taken) for k in range(len(outputs))]
        nodes |= {name: {"from": [source], **output} for name, output in zip(names, outputs, strict=True)}
        net = from_dict({"inputs": inputs, "nodes": nodes, "outputs": {name: {} for name in names}})
        return net if self._is_default_model else net.overlay(self.set or (), variant=self.variant)

    @property
    def _is_default_model(self) -> bool:
        """Whether the model is the one that `netspec new` would write."""
        return self.spec is None and self.hidden is None and self.activation is None

    def _first_model(self, plain: Network, rows: Columns, stated: Collection[str]) -> Network:
        document = plain.source.document
        outputs = {
            name: {k: v for k, v in node.items() if k != "from"} for name, node in document["nodes"].items()
        }
        train = clustered_splits(plain, rows).train
        first, _ = select(plain, train, outputs, hidden=False if self.additive else None, stated=stated)
        return from_dict(first.laid_on(document)).overlay(self.set or (), variant=self.variant)

    def _train(self, net: Network, rows: Columns, targets: Sequence[Array], sample_weight: Any) -> None:
        """All the rows are training rows, and only `sample_weight` weighs them."""
        if len(targets) != len(net.encoding.targets):
            names = [target.name for target in net.encoding.targets]
            raise ValueError(f"y has {len(targets)} columns, but the spec's outputs are {listed(names)}")
        rows = rows | {target.column: y for target, y in zip(net.encoding.targets, targets, strict=True)}
        data: Document = dict.fromkeys(
            net.spec.data.model_fields_set & {"row_weight", "split_by", "group", "time"}, False
        )
        if sample_weight is not None:
            data["row_weight"] = free_name("sample weight", rows)
            rows[data["row_weight"]] = _check_sample_weight(
                sample_weight, targets[0], ensure_non_negative=True
            )
        settings = {key: getattr(self, key) for key in ("optimizer", "decay", "epochs", "restarts")}
        if self.random_state is not None:
            is_seed = isinstance(self.random_state, int | np.integer)
            settings["seed"] = (
                self.random_state if is_seed else check_random_state(self.random_state).randint(2**31)
            )
        net = net.overlay(tables={"data": data}) if data else net
        settings = {key: value for key, value in settings.items() if value is not None}
        fit = (self._first_model(net, rows, settings) if self._is_default_model else net).train(
            rows, **settings
        )
        if fit.stop == "interrupted":
            raise KeyboardInterrupt
        if fit.stop == "diverged":
            warnings.warn(
                "\n".join(["training diverged", *map(str, fit.problems)]), ConvergenceWarning, stacklevel=3
            )
        self.network_, self.problems_ = fit.network, fit.problems
        self.stop_, self.n_iter_ = fit.stop, fit.epochs

    def _predict(self, X: Any) -> Columns:
        check_is_fitted(self, "network_")
        rows = self._features(X, reset=False)
        # A rare word may be absent from a fold's training rows, and no spec was there to list it.
        for field in self.network_.encoding.fields if self.spec is None else ():
            if field.words:
                column, known = field.columns[0], {"", *map(fold, [*field.words, *MARKERS])}
                texts = [spelled(cell) for cell in rows[column]]
                if unseen := {text for text in dict.fromkeys(texts) if fold(text) not in known}:
                    message = (
                        f"column {quoted(column)} has {listed(sorted(unseen))}, unseen in fit: read as empty"
                    )
                    warnings.warn(message, stacklevel=3)
                    rows[column] = np.array([None if text in unseen else text for text in texts], object)
        return self.network_.predict(rows)


def _input(name: str, cells: Array, is_declared: bool) -> Document:
    """Text is a category, and so are its empty cells. Among numbers, an empty cell is read as the mean."""
    if not is_declared and (cells.dtype.kind in "biuf" or not any(isinstance(cell, str) for cell in cells)):
        return {"missing": "mean"}
    table = read_table({name: cells}, origin="X")
    if not is_declared:
        kind = kind_of(table, name, len(table))
        # A few digits that the frame holds as text are codes.
        is_text = all(isinstance(cell, str) or not spelled(cell) for cell in cells)
        if kind.name in ("numbers", "binary", "counter") and (
            kind.unit or not is_text or len(table.words(name)[1]) > _MOST_CODES
        ):
            reading = {"unit": kind.unit, "missing_codes": list(kind.blanks)}
            return {"missing": "mean"} | {key: value for key, value in reading.items() if value}
    # A frame has nulls of its own, so its text NA is a word.
    words = [word for word in table.words(name, markers=False)[1] if word == "NA" or word not in MARKERS]
    if not words:
        return {"missing": 0}
    return with_own_category(sorted(words))


class NetspecRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A netspec network as a scikit-learn regressor. Needs the `sklearn` extra.

    Parameters
    ----------
    spec : str, path, dict or Network, optional
        The network to fit. By default it is the one that `netspec.new` would write for X and y.
    variant : str, optional
        The name of a ``[variants.NAME]`` table to lay over the spec.
    set : mapping, optional
        Keys to change, as ``{"train.decay": 0.1}``.
    hidden : int or sequence of int, optional
        If there is no `spec`: the sizes of dense layers, in place of the default model.
    activation : str, optional
        The activation of those layers. Default: "tanh". If it is given alone, there is one layer of 8.
    additive : bool, default False
        Give the default model no hidden nodes for interactions.
    optimizer, decay, epochs, restarts : optional
        The keys of ``[train]`` with these names. None leaves each to the spec.
    random_state : int or numpy.random.RandomState, optional
        Gives ``train.seed``.

    Attributes
    ----------
    network_ : Network
        The trained network.
    problems_ : sequence of Problem
        The warnings from training.
    stop_ : str
        Why training stopped.
    n_iter_ : int
        The number of epochs run.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], [2 * x + 1 for x in range(20)]
    >>> netspec.NetspecRegressor(hidden=2, decay=0.001, random_state=0).fit(X, y).score(X, y) > 0.99
    True
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on all the rows.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The inputs. A frame may have text, categories and empty cells.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight 2 counts as two.

        Returns
        -------
        self
        """
        rows, y = self._features(X, reset=True), _targets(self, X, y, np.float64)
        self._is_flat, targets = y.ndim == 1, list(y.reshape(len(y), -1).T)
        net = self._network(rows, [{"activation": "linear"}] * len(targets))
        if classes := [target.name for target in net.encoding.targets if target.classes or target.positive]:
            raise ValueError(f"output {listed(classes)} is a class; use NetspecClassifier")
        self._train(net, rows, targets, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        """Predict the targets for the rows of `X`, in the shape that `y` had in `fit`."""
        columns = list(self._predict(X).values())
        return columns[0] if self._is_flat else np.column_stack(columns)


class NetspecClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A netspec network as a scikit-learn classifier. Needs the `sklearn` extra.

    Parameters
    ----------
    spec : str, path, dict or Network, optional
        The network to fit. It has one output: a softmax with the classes of y, or one node for two classes.
        By default it is the one that `netspec.new` would write for X and y.
    variant, set, hidden, activation, additive, optimizer, decay, epochs, restarts, random_state
        As for `NetspecRegressor`.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.
    network_, problems_, stop_, n_iter_
        As for `NetspecRegressor`.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> netspec.NetspecClassifier(hidden=2, random_state=0).fit(X, y).predict([[1], [18]]).tolist()
    ['low', 'high']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on all the rows.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The inputs. A frame may have text, categories and empty cells.
        y : array-like of shape (n_samples,)
            The classes.
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight 2 counts as two.

        Returns
        -------
        self
        """
        rows, y = self._features(X, reset=True), column_or_1d(_targets(self, X, y, None), warn=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class")
        words = [spelled(label) for label in self.classes_]
        output = {"activation": "softmax", "members": words} if len(words) > 2 else {"activation": "sigmoid"}
        net = self._network(rows, [output])
        target, self._made_up_no = net.encoding.targets[0], False
        self._train(net, rows, [np.array(self._labels(target, words), object)[codes]], sample_weight)
        if self._made_up_no and self.network_.encoding.targets[0].negative:  # no table has that word
            self.network_ = self.network_.overlay(tables={"outputs": {target.key[-1]: {"negative": []}}})
        return self

    def _labels(self, target: Target, words: list[str]) -> list[Any]:
        """What the network is told for each class."""
        if target.classes:
            table = read_table({target.column: words}, origin="the classes of y")
            self._members = table.codes(target.column, target.classes)
            return list(words)
        if len(words) > 2:
            hint = f"pass y as True and False, such as y == {quoted([*target.positive, *words][0])}"
            raise ValueError(
                f"output {quoted(target.name)} says yes or no, but y has {listed(words)}; {hint}"
            )
        is_yes = [fold(word) in map(fold, target.positive) for word in words]
        self._yes = is_yes.index(True) if sum(is_yes) == 1 else 1
        if not target.positive:
            return [target.no, 1.0]
        if sum(is_yes) == 1:
            return list(words)
        if words not in (["false", "true"], ["0", "1"]):
            raise ValueError(
                f"exactly one class of y must be among {listed(target.positive)}, but y has {listed(words)}"
            )
        no = [word for word in target.negative if fold(word) not in map(fold, target.positive)]
        self._made_up_no = not no
        return [no[0] if no else f"not {' or '.join(target.positive)}", target.positive[0]]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class for the rows of `X`, [row, class], in the order of `classes_`."""
        columns, target = self._predict(X), self.network_.encoding.targets[0]
        if not target.classes:
            yes = np.clip((columns[target.name] - target.no) / (1 - target.no), 0, 1)
            return np.column_stack([1 - yes, yes] if self._yes else [yes, 1 - yes])
        # The spec may have classes that y lacked.
        shares = np.column_stack(list(columns.values())[1:])[:, self._members]
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Array:
        """The class of each row of `X`: the most probable, or for yes or no, by the output's `cutoff`."""
        shares, target = self.predict_proba(X), self.network_.encoding.targets[0]
        if np.isnan(shares).any():
            row = int(np.isnan(shares).any(axis=1).argmax())
            raise ValueError(
                f'row {row} has no class: an input with missing = "drop" is empty, or none is offered'
            )
        if target.classes:
            return np.asarray(self.classes_[shares.argmax(axis=1)])
        least = (cutoff(target, np.array([target.no])) - target.no) / (1 - target.no)
        return np.asarray(self.classes_[np.where(shares[:, self._yes] >= least, self._yes, 1 - self._yes)])


def _targets(estimator: _Estimator, X: Any, y: Any, dtype: Any) -> Array:
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    checked: Array = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    check_consistent_length(X, checked)
    return checked
