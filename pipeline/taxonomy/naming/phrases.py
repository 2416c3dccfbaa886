"""The phrases in a sample of each theme's texts, in the corpus's own spelling."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from narrows.io.words.tokens import Tokeniser
from narrows.kernels.arrays import Labels
from narrows.taxonomy.vocabulary import ADDRESS

LONGEST = 4  # tokens in a phrase
TEXT_CHARACTERS = 2000  # Only this much of a text is read.
# The themes share a sample of so many characters, but each gets at least the second number.
SAMPLE_CHARACTERS, LEAST_CHARACTERS = 600_000, 4000
CLEANED_AT_ONCE = 1024  # texts
_JOINTS = "", " ", "-", ".", "/", "&"  # What else lies between two words ends a phrase.


# A phrase is the columns of its words, with the function words among them as strings.
Phrase = tuple[int | str, ...]


def sample_texts(
    chunks: Iterable[tuple[Sequence[str], Labels]],
    leaves: Iterable[int],
    among: int,
    clean: Callable[[list[str]], list[str]],
) -> dict[int, list[str]]:
    """Return the first texts of some leaves, which are `among` so many, from texts with themes."""
    samples: dict[int, list[str]] = {leaf: [] for leaf in leaves}
    room = dict.fromkeys(samples, max(LEAST_CHARACTERS, SAMPLE_CHARACTERS // among))
    for texts, themes in chunks:
        for start in range(0, len(texts), CLEANED_AT_ONCE):
            some = enumerate(themes[start : start + CLEANED_AT_ONCE].tolist(), start)
            wanted = {row: theme for row, theme in some if room.get(theme, 0) > 0}
            cleaned = clean([texts[row] for row in wanted]) if wanted else []
            for text, theme in zip(cleaned, wanted.values(), strict=True):
                if room[theme] > 0:
                    samples[theme].append(_start_of(text))
                    room[theme] -= len(samples[theme][-1]) + 20
        if max(room.values()) <= 0:
            break
    return samples


def _start_of(text: str) -> str:
    """A text that is cut short ends at a space, so that it ends in no fragment."""
    kept = text[:TEXT_CHARACTERS]
    return kept if kept == text else kept.rpartition(" ")[0] or kept


class _Token(NamedTuple):
    word: int | str | None  # None for a word that is no column
    start: int
    stop: int


class Phrases:
    """The texts of each cluster's sample that have each phrase, and how the phrase is written."""

    def __init__(
        self, samples: Mapping[int, list[str]], tokeniser: Tokeniser, columns: list[str]
    ) -> None:
        self._tokeniser, self._words = tokeniser, dict[str, int | str | None]()
        self._column = {key: j for j, key in enumerate(tokeniser.keys(columns))}
        self._occurrences = Counter[Phrase]()
        self._written: dict[Phrase, list[str]] = defaultdict(list)
        self.sizes = {leaf: len(sample) for leaf, sample in samples.items()}
        self.texts = {leaf: self._index(sample) for leaf, sample in samples.items()}

    def _word(self, run: str) -> int | str | None:
        if run not in self._words:
            word = self._tokeniser.word_of(run)
            is_counted = self._tokeniser.is_word(word)
            found = self._column.get(self._tokeniser.keys([word])[0]) if is_counted else word
            self._words[run] = found
        return self._words[run]

    def _tokens(self, text: str) -> Iterator[_Token]:
        """Yield a text's words, without the parts of web and mail addresses."""
        addresses = [match.span() for match in ADDRESS.finditer(text)][::-1]
        for start, stop in self._tokeniser.spans(text):
            while addresses and addresses[-1][1] <= start:
                addresses.pop()
            if not (addresses and addresses[-1][0] <= start):
                word = self._word(text[start:stop])
                # An elided article and a closing quote are not part of the word.
                run = text[start:stop].rstrip("'\N{RIGHT SINGLE QUOTATION MARK}")
                length = len(run if run.isalnum() else self._tokeniser.whole_word(run))
                yield _Token(word, start + len(run) - length, start + len(run))

    def _index(self, sample: list[str]) -> dict[Phrase, list[int]]:
        texts: dict[Phrase, list[int]] = defaultdict(list)
        for number, text in enumerate(sample):
            tokens, seen = [*self._tokens(text)], dict[Phrase, str]()
            for first, token in enumerate(tokens):
                if not isinstance(token.word, int):
                    if token.word:
                        self._occurrences[token.word,] += 1
                    continue
                phrase: Phrase = ()
                stop = token.start
                for word, start, end in tokens[first : first + LONGEST]:
                    if word is None or text[stop:start] not in _JOINTS:
                        break
                    phrase, stop = (*phrase, word), end
                    seen[phrase] = text[token.start : stop]
                    if len(phrase) < 3:
                        self._occurrences[phrase] += 1
            for phrase, written in seen.items():
                texts[phrase].append(number)
                self._written[phrase].append(written)
        return {phrase: own for phrase, own in texts.items() if len(own) > 1 or len(phrase) == 1}

    def columns_like(self, phrase: Phrase) -> set[int]:
        """Return the columns that are forms of a phrase's function words, as "ups" is of "up"."""
        return {
            self._column[word] for word in phrase if isinstance(word, str) and word in self._column
        }

    def is_complete(self, phrase: Phrase) -> bool:
        """Say whether a phrase ends in a word, or in its own particle, as in top up."""
        if isinstance(phrase[-1], int):
            return True
        together = self._occurrences[phrase[-2:]]
        return 2 * together > max(self._occurrences[(word,)] for word in phrase[-2:])

    def spelling(self, phrase: Phrase) -> str:
        """Return the commonest form. It keeps its capitals only if it nearly always has them."""
        forms = Counter(self._written[phrase])
        lowered = Counter(map(str.lower, self._written[phrase]))
        lower = min(lowered, key=lambda form: (-lowered[form], form))
        if 5 * forms[lower] >= lowered[lower]:
            return lower
        return min((f for f in forms if f.lower() == lower), key=lambda f: (-forms[f], f))
