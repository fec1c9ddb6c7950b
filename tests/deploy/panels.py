"""Reviews for the customer dashboard, and each panel's figures worked out in Python."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import psycopg
from psycopg.rows import namedtuple_row

from reviewstream.insights.changes import compare
from reviewstream.store.summary.install import READER
from testbed.grafana import ask, customer_queries
from testbed.reviews import DAY, NOON, deletion, query, review, write

PASSWORD = "it's a $ecret"
AWKWARD = ["O'Brien <b>", "$__timeFrom()", '50% \\ "off", {x} -- é😀', "All"]
PRODUCTS = [*AWKWARD, "kettle", None]
SENTIMENTS = ["negative", "neutral", "positive"]
TOPICS = ["bugs", "price", "churn", "safety"]
WORDS = ["kettle", "refund", "zebra", "login"]
UNTIL = datetime.fromtimestamp(NOON / 1e6, UTC) + timedelta(minutes=17, seconds=3)
RANGES = {  # and the step of their charts
    timedelta(days=10): timedelta(days=1),
    timedelta(hours=50): timedelta(hours=1),
    timedelta(hours=4): timedelta(minutes=1),
}
FILTERS = [
    {},
    {"source": "shop"},
    {"topic": "price"},
    {"language": "de", "sentiment": "positive"},
    {"topic": "bugs", "sentiment": "negative", "search": "Refunds zebra"},
    {"source": "app", "product": "kettle", "topic": "bugs", "language": "en"},
    *({"product": product} for product in AWKWARD),
    {"search": "'); DROP TABLE stored_reviews; --"},
]
# The others read the same summaries in the same way.
ONE_OF_EACH_KIND = {"Volume", "Topics by sentiment", "Products", "Latest reviews"}


def drawn(chance, number, version=0):
    # Many lie on the very edge of an hour or a day.
    created_at = NOON - int(chance.random() ** 2 * 22 * DAY) + DAY // 24
    if number % 5 == 0:
        created_at -= created_at % (DAY // 24) + number % 2
    product = chance.choice(PRODUCTS)

    def opinion(troubled):
        worsened = troubled and created_at > NOON - 10 * DAY
        return chance.choice([*SENTIMENTS * 2, None] + ["negative"] * 20 * worsened)

    sentiment = opinion(product == "kettle")
    topics = [
        {"topic": name, "score": 0.8, "sentiment": opinion(name == "bugs")}
        for name in chance.sample(TOPICS, chance.randrange(4))
    ]
    return review(
        str(number),
        " ".join(chance.sample(WORDS, 2)),
        at=version,
        source=["app", "shop"][number % 2],
        product=product,
        language=chance.choice(["en", "en", "de", None]),
        rating=chance.choice([None, 1, 2, 3, 4, 5]),
        sentiment=sentiment,
        status="ok" if sentiment else "empty",
        created_at=created_at,
    ) | {"topics": json.dumps(topics) if topics else None}


def change_every_way(store, chance):
    write(store, *(drawn(chance, number, version=1) for number in range(0, 60, 3)))
    write(store, *(deletion(str(number), at=2) for number in range(100, 130, 2)))
    write(store, *(drawn(chance, number) for number in range(1000, 1020)))
    for statement in (
        "UPDATE stored_reviews SET sentiment = 'neutral' WHERE id LIKE '20_'",
        "UPDATE stored_reviews SET corrected_sentiment = 'negative' WHERE id LIKE '30_'",
        """UPDATE stored_reviews SET corrected_topics = '[{"topic":"bugs"}]' WHERE id LIKE '31_'""",
        "DELETE FROM stored_reviews WHERE id LIKE '40_'",
    ):
        query(store, statement)


def as_reader(url):
    return psycopg.connect(url, user=READER, password=PASSWORD, autocommit=True)


class Expected:
    def __init__(self, reader):
        cursor = reader.cursor(row_factory=namedtuple_row)
        self.reviews = cursor.execute("SELECT * FROM reviews").fetchall()
        self.topics = defaultdict(dict)
        for row in cursor.execute("SELECT * FROM review_topics"):
            self.topics[row.source, row.id][row.topic] = row.sentiment

    def opinions(self, since, until, source=None, product=None, topic=None, language=None, **_):
        """Each chosen review, with how it feels: about the topic, if one is chosen."""
        return [
            (r, self.topics[r.source, r.id][topic] if topic else r.sentiment)
            for r in self.reviews
            if since <= r.created_at < until
            and source in (None, r.source)
            and product in (None, r.product)
            and language in (None, r.language)
            and (topic is None or topic in r.topics)
        ]

    def panels(self, length, chosen):
        since, step = UNTIL - length, RANGES[length]
        now = self.opinions(since, UNTIL, **chosen)
        topics = [chosen["topic"]] if "topic" in chosen else TOPICS

        def by_topic(*period):
            found = {t: self.opinions(*period, **chosen | {"topic": t}) for t in topics}
            return {topic: opinions for topic, opinions in found.items() if opinions}

        def complaints(*period):
            total = labelled(self.opinions(*period, **chosen | {"topic": None}))
            return {
                t: (about(t, *period), total) for t in topics if about(t, since - length, UNTIL)
            }

        def about(topic, *period):
            return counts(self.opinions(*period, **chosen | {"topic": topic}))[0]

        def negatives(*period):
            found = group(self.opinions(*period, **chosen), lambda r: r.product)
            return {p: (counts(o)[0], labelled(o)) for p, o in found.items() if p}

        first = since - (since - datetime.fromtimestamp(0, UTC)) % step
        steps = group(now, lambda r: (r.created_at - first) // step)
        chart = [(first + n * step, steps[n]) for n in range((UNTIL - first) // step + 1)]
        products = figures(group(now, lambda r: r.product))
        languages = figures(group(now, lambda r: r.language or "unknown"))
        mentions = sorted(by_topic(since, UNTIL).items(), key=lambda t: (-len(t[1]), t[0]))
        words = chosen.get("search", "").lower().replace("refunds", "refund").split()
        listed = [
            r
            for r, feeling in now
            if chosen.get("sentiment") in (None, feeling) and set(words) <= set(r.text.split())
        ]
        odd = {(1, "positive"), (2, "positive"), (4, "negative"), (5, "negative")}
        everything = self.reviews
        of_source = [r for r in everything if chosen.get("source") in (None, r.source)]
        periods = (since, UNTIL), (since - length, since)
        return {
            "$source": sorted({(r.source,) for r in everything}),
            "$product": sorted({(r.product,) for r in of_source if r.product}),
            "$topic": sorted({(topic,) for r in everything for topic in r.topics}),
            "$language": sorted({(r.language,) for r in everything if r.language}),
            "Leaving": [(about("churn", since, UNTIL),)],
            "Safety": [(about("safety", since, UNTIL),)],
            "Languages": sorted(languages, key=lambda row: (-row[1], row[0])),
            "Reviews": [(len(now),)],
            "Negative": [shares(now)[:1]],
            "Positive": [shares(now)[1:]],
            "Stars": [(stars(now),)],
            "Unlabelled": [counts(now)[3:]],
            "Volume": [(moment, *counts(o)) for moment, o in chart],
            "Sentiment": [(moment, *shares(o)) for moment, o in chart],
            "Topics by sentiment": [(topic, *counts(o)) for topic, o in mentions],
            "What got worse: topics": worse(*(complaints(*period) for period in periods)),
            "What got worse: products": worse(*(negatives(*period) for period in periods)),
            "Products": sorted(products, key=lambda p: (-p[2], -p[1], p[0])),
            "Latest reviews": listing(listed),
            "Stars and text disagree": listing(r for r in listed if (r.rating, r.sentiment) in odd),
        }


def group(opinions, key):
    groups = defaultdict(list)
    for opinion in opinions:
        groups[key(opinion[0])].append(opinion)
    return groups


def counts(opinions):
    found = Counter(feeling for _, feeling in opinions)
    return tuple(found[name] for name in (*SENTIMENTS, None))


def labelled(opinions):
    return sum(counts(opinions)[:3])


def shares(opinions):
    total = labelled(opinions)
    return tuple(n / total if total else None for n in counts(opinions)[0:3:2])


def stars(opinions):
    ratings = [r.rating for r, _ in opinions if r.rating]
    return sum(ratings) / len(ratings) if ratings else None


def figures(groups):
    return [
        (name, len(o), counts(o)[0], *shares(o), stars(o)) for name, o in groups.items() if name
    ]


def worse(now, before):
    """By the report's own definition."""
    risen = [c for c in compare(now, before) if c.beyond_chance and c.extra > 0]
    return [(c.name, c.earlier_share, c.share, c.extra) for c in risen[:20]]


def listing(reviews):
    newest = sorted(reviews, key=lambda r: (r.created_at, r.source, r.id), reverse=True)[:100]
    return [
        (
            *(r.created_at, r.sentiment or r.status, r.rating, r.text),
            *(", ".join(r.topics), r.language, r.product, r.source, r.id),
        )
        for r in newest
    ]


def check_panels(reader, lengths, filters, titles=None):
    expected, titles = Expected(reader), titles or set(customer_queries())
    shown = set()
    for length in lengths:
        for chosen in filters:
            panels = expected.panels(length, chosen)
            for title in titles:
                rows = ask(reader, title, UNTIL - length, UNTIL, **chosen)
                assert rows == panels[title], (title, length, chosen)
                shown |= {title} if rows else set()
    assert shown == titles, "a panel that is always empty proves nothing"


def total(reader):
    return ask(reader, "Reviews", UNTIL - timedelta(days=30), UNTIL + timedelta(days=1))[0][0]
