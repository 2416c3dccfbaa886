"""How much each kind of mess changes the themes of a corpus, with and without cleaning."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from html import escape
from pathlib import Path
from textwrap import fill

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import narrows
from benchmarks.updates import read_corpus

Draw = np.random.Generator
SHARES = 1 / 3, 3 / 4
FIRST = ["Maria", "John", "Aisha", "Wei", "Olga", "Pedro", "Sam", "Noor", "Ivan", "Lena"]
LAST = ["Lopez", "Smith", "Khan", "Chen", "Berg", "Silva", "Jones", "Haddad", "Petrov", "Meyer"]
NOTICE = (
    "This message and any attachments are confidential and intended solely for the addressee. If "
    "you have received it in error, please notify the sender and delete it from your system. "
    "Example Ltd accepts no liability for damage caused by viruses."
)


def _name(rng: Draw) -> str:
    return f"{rng.choice(FIRST)} {rng.choice(LAST)}"


def _markup(text: str, other: str, rng: Draw) -> str:
    forms = (
        "<p>{}</p><p>&nbsp;</p>",
        '<div dir="ltr"><span style="font-family:Arial">{}</span></div>',
    )
    return forms[rng.integers(2)].format(escape(text))


def _addresses(text: str, other: str, rng: Draw) -> str:
    forms = "{} https://www.example.com/help/{}?utm_source=mail", "{} customer{}@example.org"
    return forms[rng.integers(2)].format(text, rng.integers(50))


def _mail(text: str, other: str, rng: Draw) -> str:
    name = _name(rng)
    headers = f"From: {name} <me@example.org>\nTo: help@example.com\nX-Mailer: Postbox 7\n\n"
    quoted = "\n".join(f"> {line}" for line in other.splitlines())
    return f"{headers}{text}\n\nOn Mon, 3 Mar 2025 at 09:15, {name} wrote:\n{quoted}"


def _signatures(text: str, other: str, rng: Draw) -> str:
    forms = "Sent from my phone", f"Kind regards,\n{_name(rng)}\nCustomer Accounts Team", NOTICE
    return f"{text}\n\n{forms[rng.integers(3)]}"


def _ticket_form(text: str, other: str, rng: Draw) -> str:
    number = rng.integers(10**5, 10**6)
    return (
        f"##- Please type your reply above this line -##\nRequest no. {number} came in through the "
        f"web widget on {rng.integers(1, 29)}.03.2025.\n\nCustomer wrote: {text}\n\nBrowser: "
        f"Firefox {rng.integers(100, 140)} | Screen: 1920x1080\nRate our service in the portal."
    )


def _publisher(text: str, other: str, rng: Draw) -> str:
    year = rng.integers(1995, 2026)
    forms = (
        f"(C) {year} Example Science B.V. All rights reserved.",
        f"Copyright {year} Sample & Sons, Inc. This article is distributed under an open licence.",
        "Alle Angaben ohne Gewähr; Nachdruck nur mit Genehmigung des Verlags.",
    )
    return f"{text} {forms[rng.integers(3)]}"


def _politeness(text: str, other: str, rng: Draw) -> str:
    greeting = rng.choice(["Hi there,", "Good morning,", "To whom it may concern:", "Hello team!"])
    closing = rng.choice(["Many thanks", "Cheers", "Yours faithfully", "Best wishes"])
    return f"{greeting} {text}\n{closing}, {rng.choice(FIRST)}\nGet Outlook for Android"


def _many_companies(text: str, other: str, rng: Draw) -> str:
    trade = rng.choice(["Logistics", "Dental", "Roofing", "Media", "Foods"])
    footer = f"{_name(rng)} | {rng.choice(LAST)} {trade} Ltd | Tel. 0161 {rng.integers(10**6)}"
    notice = fill(
        f"Please consider the environment before printing. {NOTICE}", rng.integers(50, 90)
    )
    return f"{text}\n\n{footer}\n{notice}"


# These keep a row, and add to its text.
ADDITIONS: dict[str, Callable[[str, str, Draw], str]] = {
    "markup": _markup,
    "addresses": _addresses,
    "headers and quotes": _mail,
    "signatures": _signatures,
    "ticket form": _ticket_form,
    "publishers' notices": _publisher,
    "greetings": _politeness,
    "company footers": _many_companies,
}


def _near_copy(text: str, rng: Draw) -> str:
    words = text.split()
    forms = (
        text.upper(),
        f"{text} !!",
        f"RT {text}",
        " ".join(words[:-1]),
        f"{text} {rng.integers(99)}",
    )
    return forms[rng.integers(len(forms))]


def _further_rows(kind: str, texts: list[str], share: float, rng: Draw) -> list[str]:
    """Return rows that make up a share of the corpus once they are added to it."""
    count = round(len(texts) * share / (1 - share))
    if kind == "non-answers":
        return rng.choice(["n/a", "None.", "-", "not sure", "no comment", ""], count).tolist()
    repeated = rng.choice(len(texts), len(texts) // 5, replace=False)
    copies = [texts[row] for row in rng.choice(repeated, count)]
    return copies if kind == "copies" else [_near_copy(text, rng) for text in copies]


KINDS = [*ADDITIONS, "copies", "near copies", "non-answers"]


def messy(kind: str, texts: list[str], share: float) -> list[str]:
    """Return the texts with a kind of mess. Any further rows follow them."""
    rng = np.random.default_rng(0)
    if kind not in ADDITIONS:
        return texts + _further_rows(kind, texts, share, rng)
    add, others = ADDITIONS[kind], rng.permutation(len(texts))
    pairs = zip(texts, others, strict=True)
    return [add(text, texts[other], rng) if rng.random() < share else text for text, other in pairs]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", type=Path, help=".jsonl.gz, with text and label")
    parser.add_argument("--embed", action="store_true")
    parser.add_argument("--no-clean", action="store_true")
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)


def _themes(texts: list[str], truth: pd.Series, arguments: Namespace) -> tuple[int, float]:
    settings = {"clean": not arguments.no_clean}
    labels = narrows.Themes(embed=arguments.embed, settings=settings).fit(texts).labels_
    return labels.max() + 1, adjusted_mutual_info_score(truth, labels[: len(truth)])


def measure(arguments: Namespace) -> None:
    for path in arguments.corpora:
        corpus = read_corpus(path)
        texts = corpus["text"].tolist()
        k, ami = _themes(texts, corpus["label"], arguments)
        print(f"\n{path.name}: {k} themes, AMI {ami:.3f}")
        for kind in arguments.kinds:
            found = [_themes(messy(kind, texts, s), corpus["label"], arguments) for s in SHARES]
            cells = (f"{themes} themes, {score - ami:+.3f}" for themes, score in found)
            print(f"| {kind} | {' | '.join(cells)} |", flush=True)
