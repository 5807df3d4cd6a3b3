"""A file is read in its own code page, or the user is asked. The texts are model-written."""

import pytest

from drafts import init, table
from encoderlab.errors import InputError

POLISH = ["Dziękuję za szybką wysyłkę i miłą obsługę", "Część zamówienia zaginęła bez śladu"]
TURKISH = ["Çalışanlar çok güler yüzlüydü teşekkürler", "Kahvaltı soğuktu ve oda kirliydi"]
HUNGARIAN = ["A személyzet kedves és a szoba gyönyörű", "Az étel hideg volt és az idő rossz"]
CZECH = ["Obsluha byla velmi příjemná a pokoj čistý", "Snídaně studená a už nikdy více"]
FRENCH = ["Le personnel était très aimable à la gare", "Ça ne vaut pas la peine même gratuit"]
PORTUGUESE = ["Não gostei da refeição e você sabe", "O serviço é ótimo"]
ENGLISH = ["A naïve plan for a café", "The jalapeño is £3 – fine"]
RUSSIAN = ["Наш iPhoneпришёл очень быстро", "Завтрак был холодным"]


def written(project, texts, encoding):
    rows = [(f"{texts[at % 2]} {at * 7919}", "ab"[at % 2]) for at in range(30)]
    project.write("a.csv", table(rows), encoding)
    return sorted(rows)


@pytest.mark.parametrize(
    ("texts", "encoding"),
    [
        (TURKISH, "cp1254"),
        (FRENCH, "cp1252"),
        (PORTUGUESE, "cp1252"),
        (ENGLISH, "cp1252"),
        (RUSSIAN, "cp1251"),
    ],
)
def test_init_finds_the_code_page_without_a_language(project, texts, encoding):
    rows = written(project, texts, encoding)
    found = init(project, "a.csv")
    assert (found.task["encoding"], found.labels()) == (encoding, rows)


@pytest.mark.parametrize(("texts", "language"), [(POLISH, "pl"), (HUNGARIAN, "hu"), (CZECH, "cs")])
def test_a_file_that_two_code_pages_fit_needs_its_encoding_or_language(project, texts, language):
    rows = written(project, texts, "cp1250")
    with pytest.raises(InputError, match=r"a\.csv may be in cp1250 or in cp125.*'encoding'"):
        init(project, "a.csv")
    assert init(project, "a.csv", "--encoding", "cp1250").labels() == rows
    assert init(project, "a.csv", "--language", language).labels() == rows
