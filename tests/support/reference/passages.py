"""The words and passages of ASCII texts, and the texts' Jaccard index, by strings and sets."""

import re


def words(text):
    return re.findall(r"[a-z0-9]+", text.lower())


def clauses(text):
    """Split at a line break, or where punctuation and a space lie between two words."""
    found = []
    for gap, word in re.findall(r"([^a-zA-Z0-9]*)([a-zA-Z0-9]+)", text):
        has_stop = re.search(r"[.,;:!?()-]", gap) and " " in gap
        if not found or "\n" in gap or has_stop:
            found.append([])
        found[-1].append(word)
    return found


def passages(text):
    """Return each passage's first word, its end and its words, with # for any number."""
    parts = clauses(text)
    written = [word for clause in parts for word in clause]
    masked = ["#" if re.search(r"\d", word) else word.lower() for word in written]
    count = len(written)
    spans = {(start, start + 5) for start in range(count - 4)}
    start = 0
    for clause in parts:
        spans.add((start, start + len(clause)))
        start += len(clause)
    for length in 3, 4:
        if parts and len(parts[-1]) > length:
            first, second = written[-length], written[1 - length]
            if first[0].isupper() and not second[0].isupper() and masked[1 - length] != "#":
                spans.add((count - length, count))
    return {(a, b): tuple(masked[a:b]) for a, b in spans if set(masked[a:b]) != {"#"}}


def jaccard(first, second):
    def shingles(text):
        padded = [None, *words(text), None]
        return {*words(text), *zip(padded, padded[1:], padded[2:], strict=False)}

    ours, theirs = shingles(first), shingles(second)
    return len(ours & theirs) / len(ours | theirs)
