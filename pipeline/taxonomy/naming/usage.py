"""How the whole sample uses each word: its capitals, and whether it is a noun."""

from collections import Counter
from collections.abc import Iterable

from narrows.io.words.grammar import Grammar, Role
from narrows.taxonomy.naming.sentences import Clause, Text, Word

# Prose has at least this share of function words. Keywords and filtered texts have less.
FUNCTION_SHARE = 0.1
CAPITALS_SHARE = 0.75  # A word or a phrase keeps its capitals if it has them so often.
SURE_NOUN = 0.7  # the `nounness` from which a word is taken for a noun
PARTICIPLE = 0.3  # the `nounness` of one
_BEFORE_NOUNS = Role.DETERMINER, Role.PREPOSITION
_BEFORE_VERBS = Role.AUXILIARY, Role.PRONOUN, Role.NEGATION
_AFTER_VERBS = Role.DETERMINER, Role.PRONOUN
INFINITIVE = "<to>"


class Usage:
    def __init__(self, texts: Iterable[Text], grammar: Grammar) -> None:
        self.grammar = grammar
        self._forms = Counter[str]()  # as written, unless at the start of a sentence
        self._lowered = Counter[str]()
        self._as_noun = Counter[str]()
        self._as_other = Counter[str]()
        self._as_modifier = Counter[str]()
        self._texts_with = Counter[str]()
        self._texts_repeating = Counter[str]()
        self._texts = 0
        self._words = 0
        self._content_words = 0
        for text in texts:
            self._texts += 1
            self._texts_with.update(text.keys)
            counts = Counter(word.key for clause in text.clauses for word in clause.words)
            self._texts_repeating.update(key for key, count in counts.items() if count > 1)
            for clause in text.clauses:
                self._count(clause)
        self._usual: dict[str, str] = {}
        for form, count in sorted(self._forms.items(), key=lambda item: (item[1], item[0])):
            self._lowered[form.lower()] += count
            self._usual[form.lower()] = form

    def _count(self, clause: Clause) -> None:
        words = clause.words
        self._words += len(words)
        self._forms.update(word.written for word in words[clause.opens_sentence :])
        opener: Word | None = None  # the function word before this run of other words
        for place, word in enumerate(words):
            if word.role is not Role.CONTENT:
                opener = word
                continue
            self._content_words += 1
            form = word.written.lower()
            following = words[place + 1].role if place + 1 < len(words) else None
            expects_verb = opener and (opener.role in _BEFORE_VERBS or opener.key == INFINITIVE)
            is_verb = following in _AFTER_VERBS or (expects_verb and opener is words[place - 1])
            is_unit = place > 0 and words[place - 1].written.isdecimal()
            if is_verb or is_unit:
                self._as_other[form] += 1
            elif following is Role.CONTENT:
                self._as_modifier[form] += 1
            elif opener and opener.role in _BEFORE_NOUNS:
                self._as_noun[form] += 1

    @property
    def is_prose(self) -> bool:
        return self._content_words <= (1 - FUNCTION_SHARE) * self._words

    def share(self, key: str) -> float:
        """Return the share of the texts that have a word."""
        return self._texts_with[key] / max(1, self._texts)

    def topicality(self, key: str) -> float:
        """Return a weight from 0.6 to 1, which grows with how often a text has a word again.

        A text repeats what it is about, such as "tariff", and not a word such as "attention".
        """
        repeating = (self._texts_repeating[key] + 0.5) / (self._texts_with[key] + 5)
        return min(1.0, 0.6 + 1.2 * repeating)

    def nounness(self, written: str) -> float:
        """Return how fit a word is to end a noun phrase, from 0 to 1.

        A noun ends a run of words that an article or a preposition opens. A verb follows a pronoun
        or an auxiliary, or comes before an article. An adjective comes before another word.
        """
        form = written.lower()
        if self._is_participle(form):
            return PARTICIPLE
        if not self.is_prose:
            return 1.0
        as_noun = self._as_noun[form] + 0.5
        against = self._as_other[form] + 0.15 * self._as_modifier[form] + 0.5
        nounness = min(1.0, 1.4 * as_noun / (as_noun + against))
        # "my card expires" looks like a noun phrase, but "will expire" gives the verb away.
        singular = form.removesuffix(self.grammar.plural or "")
        return nounness / 2 if singular != form and self.is_verb(singular) else nounness

    def _is_participle(self, form: str) -> bool:
        """Neither "bed" nor "speed" is one."""
        ending = self.grammar.participle
        if not (ending and form.endswith(ending)):
            return False
        stem = form.removesuffix(ending)
        return len(stem) > 2 and stem[-1] != ending[0]

    def is_verb(self, written: str) -> bool:
        """Say whether a word is mostly used as no part of a noun phrase."""
        form = written.lower()
        return self._as_other[form] > 1 + self._as_noun[form] + self._as_modifier[form]

    def only_opens_sentences(self, written: str) -> bool:
        return not self._lowered[written.lower()]

    def usual_form(self, written: str) -> str:
        """Return a word in lower case, unless it nearly always has capitals."""
        lower = written.lower()
        if self.only_opens_sentences(written):
            return lower if written.istitle() else written
        if self._forms[lower] > (1 - CAPITALS_SHARE) * self._lowered[lower]:
            return lower
        return self._usual[lower]
