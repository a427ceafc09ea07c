import itertools
import math

import pytest
from hypothesis import given, settings, strategies as st

import pipeemb as pe

CLEAN = "<start> ::= <pre> <clf> | <clf>\n<pre> ::= A <a.x> | B\n<clf> ::= C <a.x> | D\n<a.x> ::= 1 | 2\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("grammar") / "space.bnf"

    def load_text(text, **options):
        path.write_bytes(text.encode(errors="replace"))
        return pe.load_space(path, **options)

    return load_text


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "My search space\n\n" + CLEAN,
        CLEAN.replace("\n", "  # it's a <comment> | too\n\n"),
        CLEAN.replace(" | ", "\n\t| "),
        CLEAN.replace(" | ", " |\n  "),
        CLEAN.replace(" | ", "|").replace(" ::= ", "::="),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("A ", "'A' ").replace("B", '"B "').replace("D", "\u201cD\u201d"),
        CLEAN.replace("<pre> <clf> | <clf>", "<pre> <clf>").replace("| B", "| B | ε"),
        CLEAN.replace("| D", "| D | D"),
        "".join(reversed(CLEAN.splitlines(keepends=True))),
    ],
)
def test_spellings_give_the_same_pipelines(load, text):
    expected = {pipeline.id for pipeline in load(CLEAN)}
    assert load(text).size == len(expected) == 12
    assert {pipeline.id for pipeline in load(text)} == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r":1: there is no rule"),
        ("<a> ::= <scalar>\n<scaler> ::= x", r":1: <scalar> has no rule.*<scaler>"),
        ("<a> ::= x\n  | 'y", r":2: a quote is not balanced"),
        ("<a> ::= <b>\n<b> ::= <<a>", r":2: stray '<'"),
        ("<a> ::= x\n<a> ::= y", r":2: <a> is already defined on line 1"),
        ("<a> ::= <b>\n<b> := y", r":2: <b> is followed by ':='"),
        ("<a> ::= x\nb ::= y", r":2: '::=' must follow"),
        ("a ::= x", r":1: expected a rule"),
        ("<a> ::= x |\n<b> ::= y", r":1: <a> has a blank alternative"),
        ("<a> ::= x | <b>\n<b> ::= y <b>", r":2: <b> never ends"),
        ('<a> ::= x | ""', r":1: <a> can be empty"),
        ("<a> ::= x [<a>]", r":1: '\[' is EBNF"),
        ("<a> ::= RANDINT(5,1)", r":1: RANDINT\(5,1\) is no range"),
        ("<a> ::= RANDINT(1.5,3)", r"two whole numbers"),
        ("<a> ::= LOGFLOAT(0,1)", r"must start above 0"),
        ("<a> ::= RANDFLOAT(0,1", r"in brackets"),
        ("".join(f"<r{i}> ::= x <r{i + 1}>\n" for i in range(999)) + "<r999> ::= y", r"nest over 80 deep"),
        (
            "".join(f"<r{i}> ::= <r{i + 1}> <r{i + 1}>\n" for i in range(60)) + "<r60> ::= y|z",
            r"10,000 nodes",
        ),
    ],
    ids=lambda value: value[:25],
)
def test_a_broken_grammar_names_line_and_cause(load, text, message):
    with pytest.raises(pe.PipeembError, match=message):
        load(text)


def test_step_order_matters_and_parameter_order_does_not(load):
    values = "<p> ::= 1\n<q> ::= 2\n"
    assert load("<s> ::= A <p> <q>\n" + values).default == load("<s> ::= A <q> <p>\n" + values).default
    assert load("<s> ::= <p> <q>\n" + values).default != load("<s> ::= <q> <p>\n" + values).default


def test_ranges_are_counted_and_keep_their_scale(load):
    assert [p.steps[0].children[0].value for p in load("<s> ::= A <k>\n<k> ::= RANDINT(2, 4)")] == list("234")
    space = load("<s> ::= SVC <C>\n<C> ::= 'LOGFLOAT(0.001,1000)'")
    assert space.size == math.inf
    assert space.parse("SVC(C=1)").steps[0].children[0].position == pytest.approx(0.5)
    assert pe.Pipeline.parse("SVC(C=1001)") not in space
    for pipeline in space.sample(50):
        assert space.from_config(space.to_config(pipeline)) == pipeline
    with pytest.raises(pe.PipeembError, match="sample"):
        iter(space)


@pytest.mark.parametrize(
    "rules",
    [
        "<s> ::= <step> <s> | <clf>",
        "<s> ::= <steps> <clf>\n<steps> ::= <steps> <step> | <step>",
        "<s> ::= <steps> <clf>\n<steps> ::= <steps> <steps> | <step>",
        "<s> ::= <e>\n<e> ::= Vote <e> <e> <e> | Stack <e> <e> | <clf>",
    ],
)
def test_recursion_is_endless_yet_can_be_sampled_and_restricted(load, rules):
    space = load(rules + "\n<step> ::= A | B\n<clf> ::= C | D")
    sample = space.sample(40)
    assert space.size == math.inf
    assert len(set(sample)) == 40
    smaller = space.restrict(set(space.predictors) - {"D"})
    for pipeline in sample:
        assert space.parse(pipeline.text) == pipeline
        assert (pipeline in smaller) == ("D" not in pipeline.tokens())


def test_a_pipeline_with_two_derivations_is_counted_once(load):
    space = load('<s> ::= <step> <step> C\n<step> ::= "" | A | B')
    assert space.size == len(list(space)) == len(space.sample(99)) == 7


def test_culling_a_predictor_spares_the_same_terminal_in_another_step(load):
    smaller = load("<s> ::= <pre> <clf>\n<pre> ::= Select <clf>\n<clf> ::= LDA | KNN").restrict("KNN")
    assert set(map(str, smaller)) == {"Select(clf=LDA) -> KNN", "Select(clf=KNN) -> KNN"}


def test_the_predictor_rule_can_be_named(load):
    space = load("<s> ::= <clf> <post>\n<clf> ::= C | D\n<post> ::= X | Y", predictor="clf")
    assert space.predictors == ["C", "D"]
    assert [pipeline.predictor for pipeline in space.restrict("D")] == ["D", "D"]


def derive(rules, symbol):
    """Every terminal sequence, by brute force."""
    if symbol not in rules:
        return {(symbol,)}
    return {
        sum(parts, ())
        for alternative in rules[symbol]
        for parts in itertools.product(*(derive(rules, inner) for inner in alternative))
    }


@st.composite
def finite_grammars(draw):
    """Each terminal is written once and rules are named in order, so sequences and trees are one to one."""
    terminals = (f"t{number}" for number in itertools.count())
    rules = {}
    for index in range(4):
        later = st.lists(st.integers(index + 1, 3), max_size=2, unique=True) if index < 3 else st.just([])
        rules[f"<r{index}>"] = [
            [next(terminals), *(f"<r{inner}>" for inner in sorted(draw(later)))]
            for _ in range(draw(st.integers(1, 3)))
        ]
    return rules


@given(finite_grammars())
@settings(max_examples=40)
def test_enumeration_matches_brute_force(load, rules):
    space = load("\n".join(f"{name} ::= {' | '.join(map(' '.join, body))}" for name, body in rules.items()))
    expected = derive(rules, "<r0>")
    assert space.size == len(expected)
    assert {tuple(pipeline.tokens()[1:]) for pipeline in space} == expected


PIECES = [
    "<a>",
    "<b>",
    "\n<b> ::=",
    "\n<c> ::=",
    "<c>",
    "|",
    "|",
    "x",
    "y",
    "1",
    '""',
    "'q r'",
    "RANDINT(1,3)",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14), st.text(max_size=4) | st.just(""))
@settings(max_examples=300)
def test_any_text_gives_a_working_space_or_our_error(load, pieces, noise):
    try:
        space = load(" ".join(["<a> ::=", *pieces, noise]))
    except pe.PipeembError:
        return
    again = pe.Space.from_dict(space.to_dict())
    for pipeline in space.sample(3):
        assert again.parse(pipeline.text) == pipeline


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("recipe/grammar_mushroom.bnf", ":3: a quote"),
        ("recipe/new_ml.bnf", ":6: a quote"),
        ("auto-meka/Auto-MEKA_Grammar-simplified.bnf", r":\d+: stray '<'.*ALGS-SLC"),
    ],
)
def test_published_grammars_with_typos(shared, name, message):
    with pytest.raises(pe.PipeembError, match=message):
        pe.load_space(shared / "grammars" / name)


def test_sound_published_grammars(shared):
    meka = pe.load_space(shared / "grammars/auto-meka/Baselines_Grammar-BR.bnf", predictor="ALGS-SLC")
    assert meka.size == len(meka.predictors) == 11
    recipe = pe.load_space(shared / "grammars/recipe/new_ml_back.bnf", predictor="<algorithm>")
    assert recipe.size == math.inf
    assert {pipeline.predictor for pipeline in recipe.sample(200, stratified=True)} == set(recipe.predictors)
    for pipeline in recipe.restrict(["SVC", "GaussianNB"]).sample(50):
        assert pipeline in recipe
        assert pipeline.predictor in ("SVC", "GaussianNB")
