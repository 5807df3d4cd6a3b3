"""Junk and near duplicates to plant among good passages. All of it is generated."""

import random
import string

ENGLISH = [
    "The committee met on Tuesday to discuss how the new railway would be paid for.",
    "Most of the valley is covered by forest, although there are farms along the river.",
    "She left the university in the spring and took a job with a small newspaper.",
    "Prices rose more slowly than expected, which gave the bank some room to wait.",
    "Visitors should bring warm clothes, because the weather changes quickly in the hills.",
    "His second novel was translated into eleven languages and later made into a film.",
    "The bridge was closed for repairs after engineers found cracks in two of its towers.",
]


def units(text):
    """The words of a text, or its characters if it has hardly any spaces, and what joins them."""
    return (list(text), "") if text.count(" ") < len(text) / 15 else (text.split(" "), " ")


def near_duplicate(text, others, rng):
    """A copy with 3% of its words replaced, with a site's frame, cut short, or in upper case."""
    words, gap = units(text)
    match rng.randrange(4):
        case 0:
            return gap.join(rng.choice(words) if rng.random() < 0.03 else word for word in words)
        case 1:
            frame = (rng.choice(others)[: len(text) // 12] for _ in range(2))
            return "\n".join([next(frame), text, next(frame)])
        case 2:
            return gap.join(words[: len(words) * 85 // 100])
    return "  ".join(text.upper().split()) + " 2026"


def junk(kind, text, rng):
    """A passage of one kind of junk, made from the words of a good one."""
    words, gap = units(text)
    few = lambda count: gap.join(rng.choices(words, k=count))  # noqa: E731
    plain = [word for word in words if word.isalpha()] or ["a"]
    name = lambda: "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9)))  # noqa: E731
    many = range(rng.randint(12, 40))
    return {
        "html": lambda: "".join(f'<li class="{name()}"><a>{few(3)}</a></li>' for _ in many),
        "script": lambda: " ".join(
            f"function {name()}(a) {{ var b = {name()}(a); }}" for _ in many
        ),
        "links": lambda: " ".join(f"{few(2)} https://{name()}.example/{name()}" for _ in many),
        "numbers": lambda: " ".join(f"{rng.random() * 999:.2f} {rng.choice('#$%*')}" for _ in many),
        "menu": lambda: rng.choice([" | ", "\n"]).join(
            gap.join(rng.choices(plain, k=2)) for _ in many
        ),
        "repeated": lambda: (few(12) + ".\n") * len(many),
        "keywords": lambda: " ".join(rng.choices(plain, k=10 * len(many))),
        "gibberish": lambda: " ".join(name() + rng.choice(["", "", "", "."]) for _ in range(80)),
        "mojibake": lambda: text[:900].encode().decode("cp1252", errors="replace"),
        "english": lambda: " ".join(rng.sample(ENGLISH, 4)),
        "stub": lambda: few(4),
    }[kind]()


JUNK = [
    "html",
    "script",
    "links",
    "numbers",
    "menu",
    "repeated",
    "keywords",
    "gibberish",
    "mojibake",
    "english",
    "stub",
]


def planted(good, count, seed=0):
    """The good passages and then the faults, each with what it is. A copy follows its original."""
    rng = random.Random(seed)
    copies = [("near", near_duplicate(text, good, rng)) for text in rng.sample(good, count)]
    copies += [("exact", text) for text in rng.sample(good, count // 4)]
    bad = [(kind, junk(kind, rng.choice(good), rng)) for kind in rng.choices(JUNK, k=count)]
    faults = copies + bad
    rng.shuffle(faults)
    return [("good", text) for text in good] + faults
