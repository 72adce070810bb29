"""Synthetic flight bookings, in which only its context tells an origin from a destination."""

from random import Random

_CITIES = {
    "train": "Taipei, Beijing, Shanghai, Tokyo, Seoul, London, Paris, Berlin, Madrid, Rome, Cairo, "
    "Boston, Denver, Chicago, Toronto, Sydney, Delhi, Bangkok, Singapore, Chengdu, Nairobi, Lima, "
    "Vienna, Dublin, Hanoi, Manila, Dubai, Athens, Warsaw, Xiamen, New York, Hong Kong, "
    "San Francisco, Los Angeles, Cape Town, Buenos Aires, Abu Dhabi, Tel Aviv, Mexico City",
    "dev": "Osaka, Lisbon, Harbin, Seattle, Prague, Jakarta, Las Vegas, Addis Ababa",
    "test": "Kaohsiung, Oslo, Nanjing, Houston, Zurich, Mumbai, Quito, Kuala Lumpur, San Diego",
}
_SYLLABLES = "ka lo mi ran te su vor na bel do shi an gu por li wen"
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"

_OPENINGS = ["", "", "", "I want to", "I need to", "we would like to", "can I", "please let me"]
_NEW_OPENINGS = {"dev": ["they plan to", "may we"], "test": ["my boss has to", "we hope to"]}
_WORDINGS = [
    "arrive {destination} on {date}",
    "leave {origin} on {date}",
    "arrive in {destination} at {time}",
    "leave {origin} at {time} on {date}",
    "depart from {origin} on {date}",
    "reach {destination} by {time}",
    "fly from {origin} to {destination}",
    "fly to {destination} from {origin} on {date}",
    "leave {origin} and arrive {destination} on {date}",
    "arrive {destination} at {time} and leave {origin} on {date}",
    "leave for {destination} on {date}",
    "arrive from {origin} at {time}",
    "book a flight from {origin} to {destination} on {date} at {time}",
    "get a ticket to {destination} for {date}",
    "see flights out of {origin} after {time}",
]
_NEW_WORDINGS = {
    "dev": [
        "travel from {origin} on {date} to {destination}",
        "reach {destination} from {origin} by {time}",
    ],
    "test": [
        "leave {origin} on {date} and reach {destination} by {time}",
        "find a seat to {destination} out of {origin}",
        "depart from {origin} at {time} and arrive in {destination} on {date}",
    ],
}


def booking(random: Random, split: str) -> tuple[str, str]:
    """A sentence and its BIO tags. Half of dev's and test's cities and wordings are their own."""

    def is_new() -> bool:
        return split != "train" and random.random() < 0.5

    opening = random.choice(_NEW_OPENINGS[split] if is_new() else _OPENINGS)
    wording = random.choice(_NEW_WORDINGS[split] if is_new() else _WORDINGS)
    words, tags = [], []
    for word in f"{opening} {wording}".split():
        if not word.startswith("{"):
            words.append(word)
            tags.append("O")
            continue
        slot = word.strip("{}")
        if slot in ("origin", "destination"):
            value = _city(random, split if is_new() else "train").split()
        else:
            value = (_date(random) if slot == "date" else _time(random)).split()
        words += value
        tags += [f"B-{slot}"] + [f"I-{slot}"] * (len(value) - 1)
    return " ".join(words), " ".join(tags)


def _city(random: Random, split: str) -> str:
    if split == "train" and random.random() < 0.15:
        # Made-up towns are the rare words from which a tagger learns to trust the context.
        words = ["".join(random.choices(_SYLLABLES.split(), k=3)) for _ in range(2)]
        return " ".join(words[: random.choice([1, 1, 2])]).title()
    return random.choice(_CITIES[split].split(", "))


def _date(random: Random) -> str:
    if random.random() < 0.3:
        return random.choice(_WEEKDAYS.split())
    day = random.randint(1, 28)
    ending = {1: "st", 2: "nd", 3: "rd"}.get(day if day < 20 else day % 10, "th")
    return f"{random.choice(_MONTHS.split())} {day}{ending}"


def _time(random: Random) -> str:
    clock = f"{random.randint(1, 12)}{random.choice(['', ':30'])} {random.choice(['am', 'pm'])}"
    return random.choice([clock, clock, clock, "noon", "midnight"])
