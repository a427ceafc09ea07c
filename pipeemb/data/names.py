"""What a column's name says about it."""

import re

_PERSON = "patient|subject|u?subj|participant|proband|respondent|person|individual|speaker|donor|user|mrn"
_OF_KINDS = "customer|client|member|employee|worker|animal|dog|monkey|bird|fish"  # may head types or breeds
_CREATURE = (
    f"{_OF_KINDS}|student|pupil|player|athlete|author|writer|signer|driver|volunteer|rater|annotator|listener|"
    "child|infant|baby|mouse|rat|rabbit|cow|calf|pig|sheep|goat|horse|macaque|chick|hen|(pt|pat|[epr]) ?id"
)
_THING = (
    "customer|cust|client|member|student|employee|account|household|family|animal|player|author|device|"
    "sample|specimen|case|record|row|obs|observation|serial|order|ticket|transaction|invoice|session|visit"
)
_TAG = "id|uid|uuid|guid|identifier"
_NUMBER = "no|nr|num|number|#|code|key|names?|ref"
_QUANTITY = (
    "age|years?|months?|weeks?|days?|hours?|minutes|seconds|date|time|timestamp|duration|count|amount|total|"
    "quantity|price|cost|salary|income|sales|score|points|rank|weight|height|length|size|area|dose|temperature"
)
_KIND = "category|class|label|type|kind|species|city|town|state|country|region|zip|postcode|product|brand|job"
_SETTING = "grade|stage|level|tier|band|model|treatment|condition|group"
_CLASSIFIER = (
    "store|shop|branch|site|station|department|dept|district|county|province|neighbou?rhood|zone|zipcode|"
    "postal|route|make|manufacturer|breed|variety|cultivar|material|sku|item|plan|occupation|diagnosis|icd"
)
_TALLY = "(.* )?(count|amount|total|quantity|price|cost|visits|claims?)|(number|num|no) of .*|(n|num) [a-z]+s"


def _words(name: str) -> str:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return " ".join(re.findall(r"[^\W_]+|#", parted)).replace("e mail", "email")


def names_a_person(name: str) -> bool:
    pattern = rf"({_TAG}) ?({_PERSON})|({_PERSON}) ?({_TAG}|{_NUMBER})?|(.* )?email( address)?"
    return bool(re.fullmatch(pattern, _words(name)))


def names_an_individual(name: str) -> bool:
    """Whether the name may head people or animals. A bare noun, as `driver`, may also head their kinds."""
    return tags_an_individual(name) or bool(
        re.fullmatch(rf"({_PERSON}|{_CREATURE}) ?({_NUMBER})?", _words(name))
    )


def tags_an_individual(name: str) -> bool:
    """Whether the name, as `patient_id`, leaves no doubt of that."""
    either = f"({_PERSON}|{_CREATURE})"
    return bool(
        re.fullmatch(
            rf"({_TAG}) ?{either}|{either} ?({_TAG})|({_PERSON}) ?({_NUMBER})|pa?t ?id", _words(name)
        )
    )


def may_head_kinds(name: str) -> bool:
    """Whether words under this individual's name may be kinds, as under `subject` or `animal`."""
    pattern = rf"patient|subject|respondent|individual|donor|user|{_OF_KINDS}"
    return bool(re.fullmatch(pattern, _words(name)))


def may_count_people(name: str) -> bool:
    return _words(name) in ("person", "worker")


def names_a_setting(name: str) -> bool:
    return bool(re.search(rf"\b({_SETTING})\b", _words(name)))


def names_an_id(name: str) -> bool:
    """Whether the name alone says that equal values mean the same person or thing."""
    pattern = rf"(.* )?({_TAG})|({_TAG}) .*|({_THING}) ?({_TAG}|{_NUMBER})|pid"
    return names_a_person(name) or bool(re.fullmatch(pattern, _words(name)))


def names_a_thing(name: str) -> bool:
    """Whether the name is just a noun such as Customer, which may head ids and also kinds."""
    return bool(re.fullmatch(_THING, _words(name)))


def may_name_an_id(name: str) -> bool:
    """Whether the name suits an id, and also a count or a category."""
    pattern = rf"(.* )?({_NUMBER})|{_THING}|index|idx|unnamed \d+"
    return names_an_id(name) or bool(re.fullmatch(pattern, _words(name)))


def names_a_quantity(name: str) -> bool:
    return bool(re.search(rf"\b({_QUANTITY})\b", _words(name)))


def names_a_tally(name: str) -> bool:
    """Whether the name says that numbers are counts or sums, however few of them differ."""
    return bool(re.fullmatch(_TALLY, _words(name)))


def names_a_kind(name: str) -> bool:
    return bool(re.search(rf"\b({_KIND})\b", _words(name)))


def names_a_predictor(name: str) -> bool:
    """Whether the name is of something that new rows will have too, however much it settles."""
    return bool(re.search(rf"\b({_QUANTITY}|{_KIND}|{_SETTING}|{_CLASSIFIER})\b", _words(name)))
