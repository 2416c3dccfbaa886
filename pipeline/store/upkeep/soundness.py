"""Whether all that a revision of the themes needs is intact, and what to do if it is not."""

from narrows.errors import DamageError
from narrows.store.taxonomy.answers import ANSWERS
from narrows.store.taxonomy.history import HEADS, History, Revision
from narrows.store.taxonomy.layers import Use, Uses


class Soundness:
    """Checks revisions. Each artifact is checked once: by its record, or with `verify` in full."""

    def __init__(self, history: History, verify: bool) -> None:
        self._history = history
        self._verify = verify
        self._uses = Uses(history.store)
        self._intact: set[Use] = set()

    def require(self, revision: Revision) -> list[Use]:
        """Return all that a revision needs, or raise `DamageError` if any of it is not intact."""
        uses = [*self._uses.of(self._history.state(revision)), ("sweeps", revision.sweep)]
        unchecked = [use for use in uses if use not in self._intact]
        listed = {name: self._history.store.collection(name) for name in dict(unchecked)}
        for name, key in unchecked:
            listed[name].require(key, self._verify)
            self._intact.add((name, key))
        return uses

    def fault(self, revision: Revision) -> str | None:
        try:
            self.require(revision)
        except DamageError as error:
            return str(error)
        return None

    def last_sound(self, head: Revision) -> Revision | None:
        """Return the latest sound one among a head and the revisions that it is built on."""
        ancestry = reversed(self._history.ancestry([head]))
        return next((revision for revision in ancestry if not self.fault(revision)), None)


def lost_log(history: History) -> str | None:
    """Say so if the whole log is gone. A report of a revision shows that there was one."""
    if history.entries:
        return None
    reports = history.store.collection("reports").records().values()
    if any(record.get("made") for record in reports):
        return f"{history.store.url}/{HEADS} is missing, and with it any edits and updates"
    return None


def remedy(history: History) -> str:
    """Say how to go on with a damaged store."""
    head = history.head()
    soundness = Soundness(history, verify=True)
    sound = head and soundness.last_sound(head)
    if head and sound and sound != head:
        return (
            f"The last sound revision of the themes is {sound.number}. `revision={sound.number}` "
            f"reads it, and `narrows edit STORE restore {sound.number}` makes it the current one. "
            "Then repeat the later edits and updates."
        )
    if history.mirror.losses():
        return "The next edit, update or `narrows prune` repairs the history."
    if sound and any(map(soundness.fault, history.unpruned())):
        return (
            "The current themes are sound. `narrows prune STORE --keep-revisions 1` drops the rest."
        )
    if lost_log(history):
        return "Put it back from a backup, or repeat `narrows themes` to begin again from the fit."
    answers = history.store.collection(ANSWERS)
    answers.find_all(answers.keys())
    if answers.faults():
        return (
            "No name needs a stored answer. `narrows prune STORE --leftovers` removes those that "
            "are damaged, and `narrows name` asks again for any that it lacks."
        )
    command = "themes" if head else "run"
    return (
        f"Repeat the `narrows {command}` command to compute it again. If the data set is intact, "
        "`narrows rerun STORE -o STORE` does that without the input."
    )
