"""Tell in which Latin code page some bytes are the letters of one language.

charset-normalizer often cannot: it finds Czech in cp1252, with ø for ř, as good as in cp1250.
"""

import re

MOST_FOREIGN = 0.1  # of the letters beyond ASCII, as in names from other languages
# Each language's letters beyond ASCII, with those of its signs that are letters in cp1250.
_ALPHABETS = {
    "cp1252": [
        "áàâäçéèêëíïñóôöúü£¥³¼¾",  # English, with its loanwords
        "àâæçéèêëîïôœùûüÿ",  # French
        "áéíñóúü¿ªº",  # Spanish
        "áàâãçéêíóôõúüªº",  # Portuguese
        "àçéèíìïóòúùüªº",  # Italian and Catalan
        "äéöüß³",  # German
        "åäæéöøü",  # Danish, Norwegian, Swedish and Finnish
        "áæðéíóöøúýþ",  # Icelandic and Faroese
        "äõöüšž",  # Estonian
    ],
    "cp1250": [
        "ąćęłńóśźż",  # Polish
        "áčďéěíňóřšťúůýž",  # Czech
        "áäčďéíĺľňóôŕšťúýž",  # Slovak
        "áéíóöőúüű",  # Hungarian
        "ăâîşţ",  # Romanian
        "čćđšž",  # Croatian and Slovene
    ],
    "cp1254": ["âçğıİîöşûü"],  # Turkish
}
_IN_A_WORD = re.compile(rb"[A-Za-z][\x80-\xff]|[\x80-\xff][A-Za-z]")


def latin_code_page(sample: bytes) -> str | None:
    """Return the code page that leaves the fewest letters outside one alphabet, if those are few.

    Among equals, that is cp1252.
    """
    letters = bytes(byte for byte in sample if byte > 127 and _may_be_a_letter(byte))
    if not (letters and _IN_A_WORD.search(sample)):
        return None
    foreign = {
        page: min(_outside(alphabet, letters.decode(page, "replace")) for alphabet in alphabets)
        for page, alphabets in _ALPHABETS.items()
    }
    page = min(foreign, key=foreign.__getitem__)
    return page if foreign[page] <= MOST_FOREIGN * len(letters) else None


def _may_be_a_letter(byte: int) -> bool:
    return any(bytes([byte]).decode(page, "replace").isalpha() for page in _ALPHABETS)


def _outside(alphabet: str, letters: str) -> int:
    known = set(alphabet + alphabet.upper())
    return sum(letter not in known for letter in letters)
