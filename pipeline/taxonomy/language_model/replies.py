"""Taking names and descriptions out of a model's answer, which is only ever treated as text.

The prompts ask for labelled lines. Some models write JSON instead, and a user's function may return
just a name, so those are read too.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from narrows.wording import TITLED_NAME, as_name, is_name

MOST_WORDS = 10  # More than this is a sentence, and no name.
MOST_NAME_CHARACTERS = 80
MOST_DESCRIPTION_CHARACTERS = 400
_WRAPPING = " \"'`*_\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"
_FORMULA_SIGNS = "=+-@"  # A spreadsheet would compute a cell that starts with one.
_NOT_A_NAME = re.compile(
    r"(?i)(?:sorry|sure|certainly|here is|here are|here's|as an ai|i'm sorry|i am sorry)\b"
    r"|i (?:cannot|can't|am unable to) (?:help|assist|comply|answer)"
    r"|(?:the|this) (?:name|theme|topic|title)\b.*\bis\b|theme \d+, now named"
    r"|(?:name|theme|none|null|n/a|unknown)$|description:|.*(?:[{}<>\"]|://|:$)"
)
_SAME_LINE = re.compile(r"(?i)(?<=\S),? +(?=[*\"]*description[*\"]*:)")
_SENTENCE_END = re.compile(r".*[.!?\N{IDEOGRAPHIC FULL STOP}](?= |$)")


class Reply(NamedTuple):
    name: str  # It is empty if the answer has none that can be used.
    description: str


def without_reasoning(answer: str) -> str:
    """Return an answer without the thoughts that some models write before it."""
    return answer.rpartition("</think>")[2].partition("<think>")[0].strip()


def _json_object(answer: str) -> dict[str, Any] | None:
    """Return the first JSON object in an answer, which may have prose or a fence around it."""
    for brace in re.finditer(r"\{", answer):
        with suppress(ValueError, RecursionError):
            fields, _ = json.JSONDecoder(strict=False).raw_decode(answer, brace.start())
            return {key.strip().lower(): value for key, value in fields.items()}
    return None


def _labelled(answer: str, label: str) -> str | None:
    """Return the rest of the first line that starts with a label, as in `**Name:** Card fees`."""
    line = re.search(rf"(?im)^[ \t*#\"{{-]*{label}[*\"]*[:.)][ \t*]*(\S.*)", answer)
    return line[1].rstrip(" ,") if line else None


def _plain(value: object) -> str:
    """Return a value as one line without its quotes, or "" if it is not text."""
    if not isinstance(value, str):
        return ""
    text = as_name(value)
    if not text.startswith(tuple(_WRAPPING)) or not text.rstrip(".").endswith(tuple(_WRAPPING)):
        return text.lstrip(" " + _FORMULA_SIGNS)
    return text.rstrip(".").strip(_WRAPPING).lstrip(" " + _FORMULA_SIGNS)


def _checked_name(value: object) -> str:
    name = _plain(value).lstrip("#* " + _FORMULA_SIGNS).rstrip(".* ")
    is_short = len(name) <= MOST_NAME_CHARACTERS and len(name.split()) <= MOST_WORDS
    has_letter = any(map(str.isalpha, name))
    if not (is_name(name) and is_short and has_letter) or _NOT_A_NAME.match(name):
        return ""
    return name if re.fullmatch(TITLED_NAME, name) else ""  # `forget` must find it in the log.


def _checked_description(value: object) -> str:
    description = _plain(value)
    if not description.isprintable():
        return ""
    if len(description) <= MOST_DESCRIPTION_CHARACTERS:
        return description
    sentences = _SENTENCE_END.match(description[:MOST_DESCRIPTION_CHARACTERS])
    return sentences[0] if sentences else ""


def read_reply(answer: str) -> Reply:
    """Read the answer to a `theme_prompt`. One without a name gives no description either."""
    fields = _json_object(answer)
    lines = _SAME_LINE.sub("\n", answer)
    if fields and "name" in fields:
        name = fields["name"]
        description = fields.get("description")
    elif name := _labelled(lines, "(?:name|title)"):
        description = _labelled(lines, "(?:description|summary)")
    else:
        name, _, rest = lines.partition("\n")
        description = _labelled(rest, "description") or rest
    if name := _checked_name(name):
        return Reply(name, _checked_description(description))
    return Reply("", "")


def read_names(answer: str, count: int) -> list[str]:
    """Read the answer to a `look_alike_prompt`. A name that cannot be used is empty."""
    fields = _json_object(answer)
    names = []
    for number in map(str, range(1, count + 1)):
        value = fields.get(number) if fields else _labelled(answer, f"(?:theme )?{number}")
        names.append(_checked_name(value))
    return names
