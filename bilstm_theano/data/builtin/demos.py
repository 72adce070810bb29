"""Small synthetic corpora, one for each task, that a model learns in seconds."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from bilstm_theano.data.building.builder import build_corpus
from bilstm_theano.data.builtin import flights, signals
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.examples import Example, Source
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.style import NumericStyle
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.wanted import Wanted

Pair = tuple[Any, Any]


class Demo(NamedTuple):
    train: Corpus
    dev: Corpus
    test: Corpus
    samples: list[str]  # inputs worth showing once the model is trained


def _review(random: Random, split: str) -> Pair:
    """A verdict that turns on word order: "not" flips it, and the part after "but" wins."""
    things = ["film", "plot", "room", "meal", "music", "service", "book", "ending"]
    things = things if split == "train" else [*things, "hotel", "script", "coffee", "view"]
    adjectives = {
        True: ["good", "great", "lovely", "fresh", "pleasant", "clever"],
        False: ["bad", "dull", "awful", "stale", "boring", "clumsy"],
    }

    def clause(positive: bool) -> str:
        negated = random.random() < 0.35
        degree = "not " if negated else random.choice(["", "", "very ", "quite ", "really "])
        adjective = random.choice(adjectives[positive != negated])
        return f"the {random.choice(things)} {random.choice(['is', 'was'])} {degree}{adjective}"

    positive = random.random() < 0.5
    opening = random.choice(["", f"{clause(not positive)} but ", f"{clause(positive)} and "])
    return opening + clause(positive), "positive" if positive else "negative"


_NAME_PARTS = {  # first syllables, middle syllables, endings
    "elf": ("Ae El Il Lu Si Ya", "la li ri ne the lo", "wen iel las riel"),
    "dwarf": ("Bor Dur Grum Thor Krag Dwa", "ba du go gar ku dro", "in ak rik grim"),
    "robot": ("Zx Qu Vex Hex Tek Cy", "bo ta zi xo pi cu", "tron bot -9 -42"),
}


def _name(random: Random, split: str) -> Pair:
    kind = random.choice(list(_NAME_PARTS))
    first, middle, ending = map(str.split, _NAME_PARTS[kind])
    syllables = random.choices(middle, k=random.randint(0, 2))
    return kind, "".join([random.choice(first), *syllables, random.choice(ending)])


_UNITS = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


def _spell(number: int) -> list[str]:
    for size, word in [(1000, "thousand"), (100, "hundred")]:
        if number >= size:
            return [*_spell(number // size), word, *_spell(number % size)]
    if number >= 20:
        return [_TENS.split()[number // 10 - 2], *_spell(number % 10)]
    return [f"{_UNITS} {_TEENS}".split()[number - 1]] if number else []


def _number(random: Random, split: str) -> Pair:
    number = random.randrange(1, random.choice([100, 1000, 1000, 10_000, 10_000, 10_000]))
    return str(number), " ".join(_spell(number))


def _story(random: Random, split: str) -> Pair:
    """Its second line names the same thing as its first, which takes memory."""
    name = random.choice(["Ann", "Eva", "Tom", "Max"])
    colour = random.choice(["red", "blue", "green", "white", "pink", "gold", "new", "tiny"])
    thing = random.choice(["hat", "key", "book", "cup", "ring", "pen", "map", "doll"])
    place = random.choice(["park", "barn", "attic", "woods", "garden", "snow"])
    finding = random.choice(["found", "saw", "spotted"])
    ending = random.choice(["kept", "sold", "lost", "washed"])
    return (
        f"In the {place}, {name} {finding} a {colour} {thing}.\nThe {thing} was {ending}.\n",
        None,
    )


class Recipe(NamedTuple):
    title: str
    make: Callable[[Random, str], Pair]
    train_size: int
    samples: list[str]
    numeric: NumericStyle | None = None
    held_out_size: int = 200


FLIGHTS = Recipe(
    "flight bookings",
    flights.booking,
    2000,
    ["arrive Taipei on November 2nd", "leave Taipei on November 2nd"],
)
REVIEWS = Recipe(
    "reviews",
    _review,
    2000,
    [
        "the plot was dull but the music was lovely",
        "the music was lovely but the plot was dull",
        "the meal was not bad",
    ],
)
NAMES = Recipe("fantasy names", _name, 1200, list(_NAME_PARTS))
NUMBERS = Recipe("numbers in words", _number, 2000, ["2048", "713", "9060"])
STORIES = Recipe("stories", _story, 1500, ["In the attic, Eva found a green key."])
RINGING = Recipe(
    "fading oscillations", signals.ringing, 1500, [], NumericStyle(targets=("period", "half_life"))
)
TOWN = Recipe("hours in a town", signals.town, 1, [], NumericStyle(("power", "temperature")), 1)


def demo(recipe: Recipe, wanted: Wanted) -> Demo:
    """The same data every time. No example is in two parts, and no sample is in any."""
    random = Random(0)
    taken = set(recipe.samples)

    def part(split: str, size: int, like: TextStyle | None) -> Corpus:
        examples: list[Example] = []
        while len(examples) < size:
            given, target = recipe.make(random, split)
            key = given if isinstance(given, str) else given.tobytes()
            if (key := target if wanted.inputs == "condition" else key) not in taken:
                taken.add(key)
                examples.append(Example(len(examples) + 1, given, target))
        source = Source(f"synthetic {recipe.title}", examples, numeric=recipe.numeric)
        return build_corpus([(Reading(f"demo ({split})", wanted, ReadOptions(), like), source)])

    train = part("train", recipe.train_size, None)
    dev, test = (part(split, recipe.held_out_size, train.style) for split in ("dev", "test"))
    return Demo(train, dev, test, recipe.samples)
