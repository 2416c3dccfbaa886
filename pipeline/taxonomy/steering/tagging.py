"""Finding each theme that a text is about, and the passage that shows it.

A text is read as sentences, each with its score in every theme. It is cut wherever the two sides
gain enough from having themes of their own (binary segmentation), and each passage is then placed
as a row would be. A text that is not cut keeps its own theme.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from narrows.io.words.sentences import SENTENCE_END, cut_after
from narrows.kernels.arrays import Floats, Labels
from narrows.taxonomy.placing import Rows
from narrows.taxonomy.steering.texts import TextCounter
from narrows.taxonomy.taxonomy import Taxonomy

LEAST_GAIN = 1.6  # in nats, for a cut
LEAST_SHARE = 0.13  # of the text's best scores, likewise
FULL_SENTENCE = 3  # words. One with fewer, such as "Please help!", counts for less.
PASSAGE_CHARACTERS = 300  # Of a longer passage, only the sentences that show most are given.
SENTENCES_AT_ONCE = 4096

# People also start on another matter with no full stop, or in lower case.
_BREAK = regex.compile(
    rf"{SENTENCE_END.pattern}|[?!;]+\s|\n|(?<=\p{{Ll}}{{3}})\.\s"
    r"|\s(?=(?:and )?(?:also|additionally)\b|(?:and|but) (?:I|my|how|why|what|where|can)\b)"
    r"|(?<=\p{Ll}{2})\s(?=\p{Lu}\p{Ll}*(?:'\p{Ll}+)?\s(?:\p{Ll}|I\b))(?!I\b)"
)


class Tag(NamedTuple):
    theme: int
    weight: float  # its share of the text. Those of a text add up to 1.
    passage: str


class _Text(NamedTuple):
    sentences: list[str]
    scores: Floats  # (sentences, themes)

    def passage(self, span: slice) -> str:
        return "".join(self.sentences[span]).strip()

    def evidence(self, span: slice, column: int) -> str:
        """Return a passage, or if it is long the run of its sentences that best shows a theme."""
        if len(self.passage(span)) <= PASSAGE_CHARACTERS:
            return self.passage(span)
        lead = self.scores[span, column] - self.scores[span].mean(axis=1)
        start = span.start + int(lead.argmax())
        stop = start + 1
        while stop < span.stop and len(self.passage(slice(start, stop + 1))) <= PASSAGE_CHARACTERS:
            stop += 1
        return self.passage(slice(start, stop))


def _best_cut(totals: Floats, start: int, stop: int) -> tuple[int, float]:
    """Return the best cut of some sentences and its gain, given the running `totals` of scores."""
    inner = totals[start + 1 : stop]
    apart = (inner - totals[start]).max(axis=1) + (totals[stop] - inner).max(axis=1)
    return start + 1 + int(apart.argmax()), apart.max() - (totals[stop] - totals[start]).max()


def _cuts(totals: Floats, start: int, stop: int, least_gain: float) -> Iterator[int]:
    if stop - start < 2:
        return
    cut, gain = _best_cut(totals, start, stop)
    if gain >= least_gain:
        yield from _cuts(totals, start, cut, least_gain)
        yield cut
        yield from _cuts(totals, cut, stop, least_gain)


def segments(scores: Floats) -> list[slice]:
    """Return the runs of sentences that have themes of their own."""
    totals = np.vstack([np.zeros(scores.shape[1]), scores.cumsum(axis=0)])
    least_gain = max(LEAST_GAIN, LEAST_SHARE * scores.max(axis=1).sum())
    cuts = [0, *_cuts(totals, 0, len(scores), least_gain), len(scores)]
    for place in range(1, len(cuts) - 1):  # An early cut was made with no regard to later ones.
        cuts[place], _ = _best_cut(totals, cuts[place - 1], cuts[place + 1])
    return [slice(*ends) for ends in pairwise(cuts)]


class Tagger:
    """With `embed`, it loads the store's model once a text has several sentences."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._counter: TextCounter | None = None

    def _scores(self, texts: list[str]) -> tuple[Labels, Floats, Floats]:
        """Return the themes, each text's score in each, and its number of words."""
        self._counter = self._counter or TextCounter.of(self._taxonomy)
        counted = self._counter.count(texts)
        return *self._taxonomy.scores(Rows(counted.rows, counted.unknown)), counted.words

    def _tags_of_several(self, sentences: list[list[str]], own: list[int]) -> Iterator[list[Tag]]:
        themes, scores, words = self._scores([one for of_text in sentences for one in of_text])
        scores *= np.minimum(1, words / FULL_SENTENCE)[:, None]
        by_text = np.split(scores, np.cumsum([*map(len, sentences)])[:-1])
        texts = [*map(_Text, sentences, by_text)]
        spans = [segments(text.scores) for text in texts]
        pairs = list(zip(texts, spans, strict=True))
        passages = [text.passage(span) for text, cut in pairs if len(cut) > 1 for span in cut]
        best = iter(self._scores(passages)[1].argmax(axis=1).tolist() if passages else ())
        column_of = {theme: column for column, theme in enumerate(themes.tolist())}
        for (text, cut), theme in zip(pairs, own, strict=True):
            by_theme: dict[int, list[slice]] = {}
            for span in cut if len(cut) > 1 else ():
                by_theme.setdefault(int(themes[next(best)]), []).append(span)
            by_theme = {
                one: by_theme[one] for one in by_theme if one in self._taxonomy.state.themes
            }
            if len(by_theme) < 2:
                by_theme = {theme: [slice(0, len(text.sentences))]}
            yield _weighed(text, by_theme, column_of)

    def tags(self, texts: list[str], themes: Labels) -> list[list[Tag]]:
        """Return the tags of some clean texts, given their own themes. One with -1 gets none."""
        own = themes.tolist()
        pairs = zip(texts, own, strict=True)
        tags = [[Tag(theme, 1.0, text.strip())] if theme >= 0 else [] for text, theme in pairs]
        sentences = {row: cut_after(_BREAK, texts[row]) for row in range(len(own)) if tags[row]}
        several = np.array([row for row in sentences if len(sentences[row]) > 1], np.int64)
        batches = np.cumsum([len(sentences[row]) for row in several]) // SENTENCES_AT_ONCE
        for batch in np.unique(batches):
            rows = several[batches == batch].tolist()
            found = self._tags_of_several([sentences[r] for r in rows], [own[r] for r in rows])
            for row, of_text in zip(rows, found, strict=True):
                tags[row] = of_text
        return tags


def _weighed(text: _Text, by_theme: dict[int, list[slice]], column_of: dict[int, int]) -> list[Tag]:
    """Return a text's tags from the heaviest down, each with the longest of its passages."""

    def length(span: slice) -> int:
        return len(text.passage(span))

    total = max(1, sum(length(span) for spans in by_theme.values() for span in spans))
    tags = [
        Tag(
            theme,
            weight=sum(map(length, spans)) / total,
            passage=text.evidence(max(spans, key=length), column_of.get(theme, 0)),
        )
        for theme, spans in by_theme.items()
    ]
    return sorted(tags, key=lambda tag: -tag.weight)
