"""The parts of exported source that read the user's file, and that repeat the test of a search."""

import base64
import textwrap
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from pipeemb.data import Dataset
from pipeemb.evaluate.calls import Call
from pipeemb.evaluate.metrics import METRICS, metric_named
from pipeemb.evaluate.table import ENCODER, prepare

Write = Callable[[Any, int], str]  # a value and its depth of indentation, as source

_KEY = '.str.normalize("NFKC").str.casefold().str.removesuffix(".")'


def reading_function(name: str, data: Dataset, as_text: bool, write: Write) -> str:
    """A function that gives the rows and labels of `data` from its file. `as_text` is for an encoder."""
    origin = data.origin
    assert origin is not None
    targets, features = list(origin.targets), list(data.X.columns)
    options = dict(origin.options)
    if origin.reader != "read_parquet":
        options |= {"dtype": str, "keep_default_na": False}
        if origin.reader == "read_csv":
            options |= {"skipinitialspace": True, "index_col": False}
        if origin.columns:
            used = {place: each for place, each in origin.columns.items() if each in {*targets, *features}}
            options |= {"header": None, "usecols": list(used), "names": list(used.values())}
    arguments = write(Call("builtins:dict", options), 1).removeprefix("dict(")
    path = "\n        path," if arguments.startswith("\n") else "path, " if options else "path"
    lines = [f"table = pd.{origin.reader}({path}{arguments}"]
    if not origin.columns:
        lines.append("table = table.rename(columns=lambda name: str(name).strip())")
    if len(targets) > 1:
        lines += [
            f"on = table[{write(targets, 1)}].astype(str)",
            r'on = on.apply(lambda column: column.str.fullmatch(r"(?i)\s*(\+?1|1\.0|true|yes)\s*"))',
            'y = on.idxmax(axis=1).where(on.any(axis=1), "")',
        ]
    else:
        lines.append(
            f'y = table[{targets[0]!r}].astype("string").fillna("").str.strip().str.normalize("NFC")'
        )
    # The target's own name stands in a header that is repeated further down.
    header = [targets[0]] if len(targets) == 1 and targets[0] not in set(data.y.astype(str)) else []
    lines += [f"labelled = ~y.isin({['', '?', *origin.no_label, *header]!r})", "y = y[labelled]"]
    if origin.merges_labels:
        lines += [
            f"keys = y{_KEY}",
            'keys = keys.where((keys.str.len() > 2) | (keys == "no"), y)',
            "y = y.groupby(keys).transform(lambda spellings: spellings.value_counts().index[0])",
        ]
    lines.append(f"X = table.loc[labelled].drop(columns={write(targets, 1)})")
    if not as_text:
        lines[-1] = f"X = table.loc[labelled, {write(features, 1)}]"
        if origin.reader != "read_parquet":
            lines.append('X = X.mask(X.isin(["", "?"])).astype(float)')
    labels = {"i": 'y.str.replace(",", ".").to_numpy(float).astype(int)', "b": 'y.to_numpy(str) == "True"'}
    labels["f"] = "y.to_numpy(float)"
    if origin.target_form:
        encoder = write(Call(ENCODER, arguments=({"y": origin.target_form},)), 1)
        labels["f"] = f'{encoder}.fit_transform(y.to_frame("y"))[:, 0]'
    lines.append(f"return X.reset_index(drop=True), {labels.get(data.y.dtype.kind, 'y.to_numpy(str)')}")
    summary = (
        '"""The features and labels of a file in the form that was searched, less rows without a label."""'
    )
    return "\n    ".join([f"def {name}(path):", summary, *lines]) + "\n"


def is_own_file(test: Dataset) -> bool:
    """Whether the test rows came from a file of their own, and not from a split."""
    return test.rows is None


def testing_block(data: Dataset, metric: str) -> str:
    """What runs as a script: a fit on the training rows of `data`, and the loss on its test rows."""
    test = data.test
    assert test is not None and test.origin is not None
    files = ["FILE", "TEST_FILE"] if is_own_file(test) else ["FILE"]
    lines = [
        "import sys",
        "",
        "from sklearn import metrics",
        "",
        f"if len(sys.argv) != {len(files) + 1}:",
        f'    sys.exit(f"Usage: python {{sys.argv[0]}} {" ".join(files)}")',
        "X, y = read(sys.argv[1])",
    ]
    if data.rows is not None or test.origin.tested is not None:
        lines[:0] = ["import base64"]
        lines[2:2] = ["import zlib"]
    if data.rows is not None:
        lines += _parts("parts", data.rows, test.rows)
    if is_own_file(test):
        lines.append("X_test, y_test = read_test(sys.argv[2])")
        if test.origin.tested is not None:
            lines += _parts("test_parts", np.array([], int), test.origin.tested)
            lines += [
                "unseen = np.flatnonzero(test_parts)",
                "X_test, y_test = X_test.iloc[unseen], y_test[unseen]",
            ]
        if test.origin.merges_labels:
            lines += [
                f"known = pd.Series(np.unique(y), pd.Index(np.unique(y)){_KEY})",
                f"y_test = pd.Series(y_test){_KEY}.map(known).fillna(pd.Series(y_test)).to_numpy(str)",
            ]
    else:
        lines.append("X_test, y_test = X.iloc[np.flatnonzero(parts == 2)], y[np.flatnonzero(parts == 2)]")
    if data.rows is not None:
        lines.append("X, y = X.iloc[np.flatnonzero(parts == 1)], y[np.flatnonzero(parts == 1)]")
    turned = (
        "one minus " if METRICS[metric].label.startswith("1") else ""
    )  # or it would read as a terrible score
    lines += [
        "pipeline.fit(X, y)",
        *_loss(metric, prepare(data).sought),
        f'print("Test loss ({turned}{metric}):", format(loss, ",.0f" if 1e4 <= loss < 1e9 else ".4g"))',
    ]
    return 'if __name__ == "__main__":\n' + textwrap.indent("\n".join(lines), "    ") + "\n"


def _parts(name: str, train: np.ndarray, test: np.ndarray | None) -> list[str]:
    parts = np.zeros(max(train.max(initial=0), 0 if test is None else test.max()) + 1, np.uint8)
    parts[train] = 1
    if test is not None:
        parts[test] = 2
    packed = base64.b64encode(zlib.compress(parts.tobytes(), 9)).decode()
    return [
        "# For each row, compressed: 1 if the search trained on it, and 2 if it tested on it.",
        "packed = (",
        *(f'    "{packed[start : start + 90]}"' for start in range(0, len(packed), 90)),
        ")",
        f"{name} = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)",
    ]


def _loss(metric: str, sought: int | None) -> list[str]:
    if scorer := METRICS[metric].scorer:
        sign = "-" if scorer.startswith("neg_") else "1 - "
        return [f'loss = {sign}metrics.get_scorer("{scorer}")(pipeline, X_test, y_test)']
    ranks = metric_named(metric).needs == "scores"
    methods = ["predict_proba", "decision_function"][:: 1 if sought is None else -1] if ranks else []
    method = f'"{methods[0]}" if hasattr(pipeline, "{methods[0]}") else "{methods[1]}"' if ranks else ""
    lines = [
        f"scores = getattr(pipeline, {method})(X_test)"
        if ranks
        else "scores = pipeline.predict_proba(X_test)",
        *(["scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores"] if ranks else []),
        "scores = pd.DataFrame(scores, columns=np.unique(y))",
        "scores = scores.reindex(columns=np.union1d(y, y_test), fill_value=0.0)",
    ]
    if not ranks:
        return [*lines, "loss = metrics.log_loss(y_test, scores, labels=scores.columns)"]
    judged = "np.unique(y_test)" if sought is None else f"[np.unique(y)[{sought}]]"
    each = f"metrics.{metric}_score(y_test == label, scores[label])"
    return [*lines, f"judged = {judged}", f"loss = 1 - np.mean([{each} for label in judged])"]
