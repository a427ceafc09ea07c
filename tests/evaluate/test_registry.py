import sys

import pytest
from ConfigSpace import Categorical, ConfigurationSpace, EqualsCondition, Integer
from scipy import sparse
from sklearn.naive_bayes import CategoricalNB, ComplementNB
from sklearn.tree import DecisionTreeClassifier

import pipeemb as pe
from pipeemb.evaluate import load_plugins, make_folds, registry, require_registered, score

PLUGIN = """
import pipeemb as pe
from sklearn.ensemble import BaggingClassifier
from sklearn.kernel_approximation import RBFSampler

def pasting(estimator, size=2, random_state=None):
    return BaggingClassifier(estimator, size, bootstrap=False, max_samples=0.5, random_state=random_state)

pe.register("Pasting", pasting)
pe.register("Fourier", RBFSampler, features="n_components", defaults={"gamma": "scale"})
"""


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "my_estimators.py"
    path.write_text(PLUGIN)
    yield path
    sys.modules.pop(path.stem, None)


def grammar(tmp_path, text):
    path = tmp_path / "mine.bnf"
    path.write_text(text)
    return pe.load_space(path)


def test_a_plugin_makes_a_grammar_runnable_and_changes_no_id(plugin, tmp_path, wine):
    space = grammar(
        tmp_path,
        "<p> ::= <step> <model>\n<step> ::= Fourier <features>\n<model> ::= Pasting <learner> <size>\n"
        "<learner> ::= LDA\n<features> ::= 0.5\n<size> ::= 3\n",
    )
    before = space.default.id
    with pytest.raises(pe.PipeembError, match=r"No estimator is registered as '\w+'.*--plugin"):
        require_registered(space)
    load_plugins([plugin, plugin])
    require_registered(space)
    assert registry.loaded_plugins() == [str(plugin)] and registry.user_components() == {}
    assert space.default.id == before

    written = {}
    exec(pe.to_source(space.default, wine, seed=4), written)
    for model in (pe.to_sklearn(space.default, wine, seed=4), written["pipeline"]):
        fourier, pasting = model.fit(wine.X, wine.y)[-2:]
        assert (fourier.n_components, fourier.gamma, fourier.random_state) == (7, "scale", 4)
        assert [type(part).__name__ for part in pasting] == ["LinearDiscriminantAnalysis"] * 3


def test_a_plugin_reaches_the_workers_of_the_command(plugin, run_cli):
    status, out, _ = run_cli("evaluate", "iris", "Pasting(base=LDA)", "--plugin", plugin, "--folds", 2)
    assert status == 0 and "Pasting(base=LDA)     ok" in out


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("broken.py", "x = 1\n1 / 0\n", r"broken.py:2: cannot load the plugin. ZeroDivisionError"),
        ("typo.py", "def (", "SyntaxError"),
        ("random.py", "", "would hide the module 'random'"),
        ("absent.py", None, "no such .py file"),
    ],
)
def test_a_bad_plugin_gets_one_line(name, text, message, tmp_path):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(pe.PipeembError, match=message):
        load_plugins([tmp_path / name])


def test_a_terminal_is_never_imported(wine):
    with pytest.raises(pe.PipeembError, match="No estimator is registered"):
        pe.to_sklearn(pe.Pipeline.parse("sklearn.svm:NuSVC"), wine)
    with pytest.raises(pe.PipeembError, match="Unknown score_func 'RFE'"):
        pe.to_sklearn(pe.Pipeline.parse("SelectKBest(score_func=RFE) -> KNN"), wine)


def test_built_in_names_keep_their_meaning():
    with pytest.raises(pe.PipeembError, match="built in"):
        pe.register("KNN", ComplementNB)
    with pytest.raises(pe.PipeembError, match="a class or a function"):
        pe.register("Mine", ComplementNB())


def test_a_misspelt_parameter_is_refused_before_any_fit(tmp_path):
    space = grammar(tmp_path, "<p> ::= KNN <n_neighbours>\n<n_neighbours> ::= 1 | 3\n")
    with pytest.raises(pe.PipeembError, match="Did you mean 'n_neighbors'"):
        require_registered(space)


def test_values_nested_under_a_value_reach_the_estimator(wine):
    model = pe.to_sklearn(pe.Pipeline.parse("SVC(kernel=poly(degree=2), C=1e-2)"), wine)[-1]
    assert (model.kernel, model.degree, model.C) == ("poly", 2, 0.01)


def test_a_configspace_of_registered_names_runs(wine):
    scaler, model = Categorical("scaler", ["none", "MinMaxScaler"]), Categorical("model", ["KNN", "LDA"])
    neighbours = Integer("KNN:n_neighbors", (1, 3))
    definition = ConfigurationSpace()
    definition.add(scaler, model, neighbours, EqualsCondition(neighbours, model, "KNN"))
    space = pe.load_space(definition)
    require_registered(space)
    losses = [score(pipeline, wine, *make_folds(wine.y, 2)[0]) for pipeline in space]
    assert len(losses) == 8 and len(set(losses)) > 3


@pytest.mark.parametrize(
    ("factory", "stays_sparse"), [(DecisionTreeClassifier, True), (CategoricalNB, False)]
)
def test_an_estimators_tags_say_whether_it_takes_sparse_data(factory, stays_sparse, counts):
    pe.register("Mine", factory)
    model = pe.to_sklearn(pe.Pipeline.parse("MaxAbsScaler -> Mine"), counts).fit(counts.X, counts.y)
    assert sparse.issparse(model[:-1].transform(counts.X)) == stays_sparse
