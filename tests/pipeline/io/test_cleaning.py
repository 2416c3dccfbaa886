"""What is set aside from texts, and what stays."""

from collections import Counter
from textwrap import fill

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tickets import GLUE, TOPICS, messages, tickets

from narrows.io.cleaning.boilerplate import find_boilerplate
from narrows.io.cleaning.cleaner import Cleaner, tidied
from narrows.matrix.cleaning import NO_BOILERPLATE

BODY = "My parcel is late."
PLAIN = Cleaner(NO_BOILERPLATE, "german", frozenset(), None)
TEXTS, TRUTH = messages(60)
NAMES = [f"{first} {last}" for first in ("Ana", "Bo", "Cy") for last in ("Dunn", "Eze", "Fox")]
NOTICE = (
    "This message is confidential and meant only for its addressee, who should tell the sender at "
    "once if it went astray, and then delete every copy"
)


def learnt(texts, earlier=(), keep_words=()):
    boilerplate = find_boilerplate(Counter(tidied(texts, [])), earlier, GLUE, keep_words)
    return PLAIN._replace(boilerplate=boilerplate).clean(texts)


@pytest.mark.parametrize(
    "text",
    [
        f"<html><head><title>Mail</title><style>p {{top: 0}}</style></head><p>{BODY}</p></html>",
        "<div>My par<b>cel</b></div><div>is<br>late.</div><!-- tracking --><script>x()</script>",
        f"\x1b[1;31m{BODY}\x1b[0m",
        f"&lt;p&gt;{BODY}&lt;/p&gt;&lt;p&gt;&amp;nbsp;&lt;/p&gt;",
        f'<div>{BODY}</div><div class="gmail_quote">On Monday<blockquote>Hello</blockquote></div>',
        f"{BODY} https://example.com/a?b=c&d www.example.org bit.example.com/x a.b+c@example.co.uk",
        f"From: Ana <ana@example.org>\nTo: help@example.com\nX-Mailer: a\n b\nLines: 2\n\n{BODY}",
        "From: Ana\r\nSent: Monday\r\nSubject: RE: Fwd: My parcel\r\n\r\nis late.",
        f"{BODY}\n\nOn Mon, 3 Mar 2025 at 09:15, Help <help@example.com>\nwrote:\n> Hello\n>> Hi",
        f"{BODY}\n\nAm 03.03.2025 um 09:15 schrieb Hilfe:\nIhr Passwort ist neu.",
        f"{BODY}\n\n-----Original Message-----\nFrom: Help\nSent: Monday\nSubject: Hi\n\nHello",
        f"---- Forwarded message ----\nFrom: a@example.org\nDate: Monday\n\n{BODY}",
        f"{BODY}\n-- \nAna Dunn\nHead of Gardens",
    ],
)
def test_markup_addresses_and_parts_of_mails_go(text):
    assert PLAIN.clean([text])[0].split() == BODY.split()


@pytest.mark.parametrize(
    "text",
    [
        "How do I centre a <div> or sort a List<String> if a < b && c > d?",
        "R&D at AT&T; see amazon.com, and/or meet @ 5 with @ana",
        "From: London\nTo: Paris\nProblem: the train was late",
        "> Nothing but a quote\n> of two lines",
        "Step one:\nopen the box\n--\nStep two: close it",
        "I get this:\n> Error 5: access denied",
        "Waiting took\n>2 hours, with asp.net/mvc at 3@4.50",
        "Hi,\nOn 3 May your agent wrote:\nSorry.\nBut I still have no money",
        "No refund",
        "None of the codes work",
    ],
)
def test_text_that_only_looks_like_mess_stays(text):
    assert PLAIN.clean([text]) == [text]


def test_a_form_keeps_the_fields_that_are_no_headers_and_a_forward_its_mail():
    form = f"From: ana@example.org\nDate: Monday\nDescription: {BODY}"
    forward = f"See below\n\nFrom: a@example.org\nSubject: Fwd: Help\n\n{BODY}"
    titled = f"New request\nFrom: a@example.org\nDate: Monday\nError-message: none\n\n{BODY}"
    in_html = f'FYI<div class="gmail_quote">Forwarded message<br>{BODY}</div>'
    assert PLAIN.clean([titled]) == [f"Error-message: none\nNew request\n\n{BODY}"]
    assert BODY in PLAIN.clean([in_html])[0]
    assert PLAIN.clean([form]) == [f"Description: {BODY}"]
    assert PLAIN.clean([forward])[0].split() == f"Help See below {BODY}".split()


def test_a_quote_that_is_answered_below_stays_without_its_attribution():
    post = f"Ana writes:\n> {BODY}\nMine too.\n> Why?\nSnow.\n> Bye\n\n> Ana"
    assert PLAIN.clean([post]) == [f"> {BODY}\nMine too.\n> Why?\nSnow."]


def test_non_answers_are_emptied_unless_the_user_says_otherwise():
    texts = [
        "N/A",
        " - ",
        "No, nothing to add. Thanks!",
        "I don\u2019t know",
        "Keine Ahnung",
        "-99",
    ]
    assert PLAIN.clean(texts) == ["", "", "", "", "", "-99"]
    assert PLAIN._replace(missing=["-99"]).clean(texts) == [""] * 6
    assert PLAIN._replace(missing=[]).clean(texts) == texts
    assert PLAIN._replace(keep_words=frozenset({"none"})).clean(["None"]) == ["None"]


@given(st.lists(st.text("<>/pa:@.-\n &#;F\ud83d\u4f60", max_size=30), max_size=8))
def test_any_text_can_be_cleaned(texts):
    cleaned = learnt(texts * 5)
    assert cleaned == cleaned[: len(texts)] * 5


FORMS = {
    "line": lambda text, row: f"{text}\n\nSent from my phone",
    "joined": lambda text, row: f"{text[:-1]} Sent from my phone",
    "greeting": lambda text, row: f"Dear support team, {text}",
    "tag": lambda text, row: f"[EXTERNAL] {text}",
    "name": lambda text, row: f"{text}\nKind regards,\n{NAMES[row % 9]}\nCustomer Team",
    "number": lambda text, row: f"Ticket #{row} was opened on 2025-03-{row % 28:02}. {text}",
    "wrapped": lambda text, row: fill(f"{text} {NOTICE}", 40 + row % 30),
    "lower case": lambda text, row: f"{text[:-1]} {NOTICE.replace(',', '').lower()}",
    "chinese": lambda text, row: f"{text}\n此邮件由系统自动发送\uff0c请勿直接回复。",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("every", [1, 3, 12])
def test_boilerplate_is_found_in_any_share_of_the_rows(form, every):
    texts = [text if row % every else FORMS[form](text, row) for row, text in enumerate(TEXTS)]
    cleaned = learnt(texts)
    assert [text.rstrip(".").split() for text in cleaned] == [t[:-1].split() for t in TEXTS]


@pytest.mark.parametrize(
    "details", [lambda text, row: text, lambda text, row: f"Order {row}, user u{row}x"]
)
def test_a_sentence_that_is_the_subject_of_its_rows_stays(details):
    subject = "The app crashes when I open it."
    texts = [
        f"{subject} {details(text, row)}" if topic == "login" else text
        for row, (text, topic) in enumerate(zip(TEXTS, TRUTH, strict=True))
    ]
    signed = [f"{text}\nSent from my phone" if row % 2 else text for row, text in enumerate(texts)]
    assert learnt(signed) == texts


def test_a_sentence_stays_if_it_is_often_all_that_is_said_or_the_user_keeps_it():
    remarks = [f"Prices are too high. {text}" for text in TEXTS[:30]]
    texts = [*remarks, *TEXTS[30:]]
    assert learnt(texts) == TEXTS
    assert learnt(texts, keep_words=["prices"]) == texts
    assert learnt(texts + ["Prices are too high."] * 9)[:30] == remarks
    templated = [record["text"] for record in tickets()]
    assert learnt(templated) == templated


def test_a_title_below_a_greeting_is_no_name():
    titled = [f"Parcel Lost\n{TEXTS[0]}", *TEXTS[1:]]
    assert learnt([f"Hello support team,\n{text}" for text in titled]) == titled


def test_a_later_batch_is_judged_beside_the_earlier_rows():
    outage = messages(40, topics={"outage": "outage server down error timeout status page slow"})[0]
    batch = [f"The site is offline again. {text}" for text in outage]
    assert learnt(batch, earlier=TEXTS) == batch
    later = messages(10, seed=1)[0]
    assert learnt([f"{text}\n{NOTICE}" for text in later], earlier=TEXTS) == later


def test_texts_with_no_boilerplate_have_none():
    rng, words = np.random.default_rng(0), " ".join(TOPICS.values()).split()
    keywords = [", ".join(rng.choice(words, 6)) for _ in range(300)]
    assert learnt(TEXTS) == TEXTS
    assert learnt(keywords) == keywords
