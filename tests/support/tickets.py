"""Generated support tickets with known subjects, in real sentences, and embeddings for them."""

import zlib

import numpy as np

SUBJECTS = {
    "exchange rate": [
        "The exchange rate was {}",
        "Why are the exchange rates {}?",
        "I've a {} exchange rate",
    ],
    "top up": [
        "My top up didn't arrive, it's {}",
        "I topped up and it was {}",
        "Is the top-up {}?",
    ],
    "Apple Pay": [
        "Apple Pay is {} on my watch",
        "Can't use Apple Pay, it's {}",
        "My Apple Pay was {}",
    ],
    "lost card": ["A lost card is {}", "What of the lost cards? It's {}", "The lost card was {}"],
}
FILLERS = "bad wrong odd slow strange late poor 000 1st".split()  # noqa: SIM905


def tickets(each=40, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {
            "id": f"t{seed}-{s}-{i}",
            "label": subject,
            "text": str(rng.choice(forms)).format(rng.choice(FILLERS)),
        }
        for s, (subject, forms) in enumerate(SUBJECTS.items())
        for i in range(each)
    ]


def vague(each=40, seed=0, width=16):
    """Records whose words say nothing of their label, and the embeddings that do."""
    rng, centres = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(4, width))
    truth = np.repeat(np.arange(4), each)
    records = [
        {"id": f"v{seed}-{i}", "label": str(label), "text": f"It is {rng.choice(FILLERS[:7])}"}
        for i, label in enumerate(truth)
    ]
    return records, (centres[truth] + 0.2 * rng.normal(size=(len(truth), width))).astype("f4")


def hashed_words(model, texts):
    """An encoder that needs no model: the sum of a fixed random vector for each word."""

    def vector(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=24)

    sums = [sum(map(vector, text.lower().split()), np.zeros(24)) for text in texts]
    return np.array(sums, "f4")


def month(number, sizes=(), each=100):
    """A month's records on six subjects. `sizes` changes the rows of some, or adds a subject."""
    rng, counts = np.random.default_rng(number), dict.fromkeys(range(6), each) | dict(sizes)
    return [
        {
            "id": f"{number}-{subject}-{i}",
            "text": "the " + " ".join(f"s{subject}w{j}" for j in rng.geometric(0.2, 6)) + " common",
            "label": f"s{subject}",
            "date": f"{rng.integers(1, 29)}/{number}/2026",
            "channel": str(rng.choice(["app", "web"])),
        }
        for subject, count in counts.items()
        for i in range(count)
    ]


TOPICS = {
    "parcels": "parcel courier delivery driver doorstep tracking depot label box neighbour van",
    "billing": "invoice refund charge receipt payment tax discount coupon price balance bill owed",
    "login": "password login account reset code locked email browser username token session pin",
    "garden": "mower hose seeds shears compost spade lawn hedge rake fence soil blade",
}
GLUE = ["my", "the", "a", "with", "for", "about", "and", "our"]


def messages(each=50, seed=0, topics=TOPICS):
    """Distinct sentences on some topics that share no word, and the topic of each."""
    rng = np.random.default_rng(seed)

    def sentence(words):
        chosen = rng.choice(words.split(), rng.integers(5, 8), replace=False)
        return " ".join(f"{rng.choice(GLUE)} {word}" for word in chosen).capitalize() + "."

    truth = rng.permutation(np.repeat([*topics], each)).tolist()
    return [sentence(topics[topic]) for topic in truth], truth
