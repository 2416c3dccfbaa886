"""Taking the headers, the quoted replies and the signature out of a mail or a post."""

import re
from functools import lru_cache

_FROM = "from|von|de|da|van|från|fra|od|от"
_SUBJECT = "subject|betreff|objet|asunto|oggetto|onderwerp|assunto|ämne|emne|temat|тема"
_SENT = "sent|gesendet|envoyé|enviado|enviada|inviato|verzonden|skickat|sendt|wysłano|отправлено"
_OTHER_HEADERS = (
    "date|datum|fecha|to|cc|bcc|an|à|a|para|aan|till|til|do|кому|sender|received|references|"
    "importance|priority|attachments|organization|newsgroups|distribution|lines|path|originator|"
    "expires|approved|supersedes|disclaimer|precedence|xref|message-id|(?:x|reply|in|content|mime|"
    r"return|nntp|followup|article|news|mail|delivered|thread|accept|dkim|list|user)-[\w.-]+"
)
_NAME = r"[^\W\d][\w.-]{0,40} ?:"
# A block of at least two headers. A line that starts with a space continues the one before it.
_HEADER_BLOCK = re.compile(rf"(?m)^(?:{_NAME}.*+(?:\n|\Z)(?:[ \t]++\S.*+(?:\n|\Z))*+){{2,}}+")
_HEADER = re.compile(rf"(?m)^({_NAME})(.*(?:\n[ \t]+\S.*)*)")
# A pattern that starts with a line break is sought several times faster than one with ^.
_LATER_SENDER = re.compile(rf"\n(?i:{_FROM}) ?:")
_HAS_SENDER = re.compile(rf"(?im)^(?:{_FROM}) ?:")
_WAS_SENT = re.compile(rf"(?im)^(?:{_SENT}) ?:")  # Outlook writes this only above a quote.
_IS_MAIL = re.compile(rf"(?im)@|^(?:{_SUBJECT}) ?:")
_IS_SUBJECT = re.compile(rf"(?i)(?:{_SUBJECT}|keywords|summary) ?:")
_IS_ROUTING = re.compile(rf"(?i)(?:{_FROM}|{_SENT}|{_OTHER_HEADERS}) ?:")
_SUBJECT_PREFIX = re.compile(r"(?i)\A(?:\s*(?:re|fwd?|aw|wg|tr|rv|sv)\s?:)+")
FORWARDED = re.compile(
    r"(?i)\b(?:forward(?:ed|ing)|reposted|see below|fyi|weitergeleitet|transféré|reenviado)|"
    rf"^(?:{_SUBJECT}) ?: ?(?:fwd?|wg|tr|rv):",
    re.MULTILINE,
)
# A line above a quote, such as --- Original Message ---
_RULE = re.compile(r"(?m)^[ \t]*[-_]{3,}+(?:[^\n]{0,40}[-_]{3,})?\s*\Z")

_WROTE = (
    r"\b(?:wrote|writes|a écrit|escribió|ha scritto|escreveu|napisał\S*|пишет) ?:|"
    r"\b(?:schrieb|schreef|skrev)\b[^:\n]{0,100}:"
)
_ATTRIBUTION = re.compile(rf"(?m)(?:{_WROTE})[ \t]*$")
_MADE_BY_PROGRAM = re.compile(r"\d:\d\d|\d{4}|@")
_DATE = r"[ \t]*(?:On|Am|Le|El|Il|Em|Op|Den|Dnia) [^\n]{0,30}\d"
_DATED_OPENING = re.compile(f"(?m)^{_DATE}")
_LATER_DATE = re.compile(f"\n{_DATE}")
_OPENING = re.compile(rf"{_DATED_OPENING.pattern}|^In (?:article |message )?<")
_QUOTED_LINES = re.compile(r"(?m)^(?:[ \t]{0,3}\|?>(?![\d=]).*+(?:\n|\Z))++")
_LONGEST_ATTRIBUTION = 200  # characters
_SIGNATURE = re.compile(r"\n-- \n")  # the delimiter of RFC 3676
_LONGEST_SIGNATURE = 1000
_LETTER = re.compile(r"[^\W\d]")


@lru_cache(maxsize=1024)
def _is_routing(name: str) -> bool:
    return bool(_IS_ROUTING.fullmatch(name))


def _subjects(block: str, removed: list[str]) -> str:
    """Return what a block of headers says of its text, and any lines that are no mail's headers."""
    kept = []
    for name, value in _HEADER.findall(block):
        if _is_routing(name):
            removed.append(name + value)
        elif _IS_SUBJECT.fullmatch(name):
            kept.append(_SUBJECT_PREFIX.sub("", value).strip())
        else:
            kept.append(name + value)
    return "\n".join([*kept, ""])


def without_headers(text: str, headers: list[str], quotes: list[str]) -> tuple[str, str]:
    """Return what a text's headers say of its subject, and the text without them.

    Headers below a reply start its quote. What is taken out is appended to `headers` and `quotes`.
    """
    subjects: list[str] = []
    kept: list[str] = []
    done = 0
    has_body = is_forward = False
    last_sender = max((sender.start() for sender in _LATER_SENDER.finditer(text)), default=0)
    end = text.find("\n\n", last_sender) + 1 or len(text)
    for block in _HEADER_BLOCK.finditer(text, 0, end):
        if not (_HAS_SENDER.search(block[0]) and _IS_MAIL.search(block[0])):
            continue
        above = text[done : block.start()]
        rule = _RULE.search(above, max(0, len(above) - _LONGEST_ATTRIBUTION))
        body = above[: rule.start()] if rule else above
        kept.append(body)
        has_body = has_body or bool(_LETTER.search(body))
        is_forward = is_forward or body.rstrip().endswith(":")
        is_forward = is_forward or bool(FORWARDED.search(text, done, block.end()))
        is_quote = _WAS_SENT.search(block[0]) or (rule and _LETTER.search(rule[0]))
        if has_body and is_quote and not is_forward:
            quotes.append(text[done + len(body) :])
            return "".join(subjects), "".join(kept)
        subjects.append(_subjects(block[0], headers))
        done = block.end()
    return "".join(subjects), "".join([*kept, text[done:]])


def _start_of_attribution(text: str, quote: int) -> int:
    """Return where the line starts that says whose words follow at `quote`, if there is one."""
    nearest = max(0, quote - _LONGEST_ATTRIBUTION)
    above = text[nearest:quote].rstrip()
    if not above.endswith(":"):
        return quote
    openings = [*_OPENING.finditer(above)]
    if openings and above.count("\n", openings[-1].start()) <= 1:  # Such a line may be wrapped.
        return nearest + openings[-1].start()
    line = above.rfind("\n") + 1
    is_attribution = _ATTRIBUTION.search(above, line) or "@" in above[line:]
    return nearest + line if is_attribution and (line or not nearest) else quote


def _unmarked_history(text: str) -> int:
    """Return where a dated attribution starts whose quote has no marks, or else the text's end."""
    for attribution in _ATTRIBUTION.finditer(text) if _LATER_DATE.search(text) else ():
        start = _start_of_attribution(text, attribution.end())
        is_marked = text[attribution.end() : attribution.end() + 8].lstrip().startswith(">")
        is_dated = _DATED_OPENING.match(text, start)
        if is_dated and _MADE_BY_PROGRAM.search(text, start, attribution.end()) and not is_marked:
            return start
    return len(text)


def without_quotes(text: str, removed: list[str]) -> str:
    """Return a text without the mail that it quotes below its own words.

    A quote above or among those stays, since the writer chose it as the subject of the answer.
    Only the line that says whose it is goes.
    """
    end = _unmarked_history(text)
    if not _LETTER.search(text, 0, end):
        end = len(text)
    pieces: list[str] = []  # by turns: the writer's own words, an attribution, and a quote
    passages = []  # the place there at which each run of quotes starts
    done = 0
    last_line = text.find("\n", max(0, text.rfind(">", 0, end)), end) + 1 or end
    for quote in _QUOTED_LINES.finditer(text, 0, last_line):
        start = max(done, _start_of_attribution(text, quote.start()))
        if not pieces or _LETTER.search(text, done, start):
            passages.append(len(pieces) + 1)
        pieces += [text[done:start], text[start : quote.start()], quote[0]]
        done = quote.end()
    is_below_reply = len(passages) == 1 and _LETTER.search(pieces[0])
    if is_below_reply and not pieces[1] and pieces[0].rstrip().endswith(":"):
        is_below_reply = False  # The writer shows it, as one does an error message.
    is_unanswered = len(passages) > 1 and not _LETTER.search(text, done, end)
    if is_below_reply or is_unanswered:
        removed.append("".join(pieces[passages[-1] :]))
        del pieces[passages[-1] :]
    removed += filter(None, [*pieces[1::3], text[end:]])
    del pieces[1::3]
    return "".join([*pieces, text[done:end]])


def without_signature(text: str, removed: list[str]) -> str:
    delimiter = _SIGNATURE.search(text, max(0, len(text) - _LONGEST_SIGNATURE))
    if not (delimiter and _LETTER.search(text, 0, delimiter.start())):
        return text
    removed.append(text[delimiter.end() :])
    return text[: delimiter.start()]
