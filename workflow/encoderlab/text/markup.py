"""Remove HTML, links and boilerplate from crawled text, leaving punctuation, width and case."""

import html.entities
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

BOILERPLATE = (
    "查看全部",
    "查看更多",
    "查看全文",
    "展开全部",
    "展开全文",
    "阅读全文",
    "收起全文",
    "用户未点评，系统默认好评。",
    "用户未点评，系统默认好评",
    "此用户没有填写评价。",
    "此用户没有填写评论!",
)
MAX_ESCAPE_DEPTH = 4  # of &amp;amp;…

_BLOCKS = (
    "br|p|o:p|div|li|ul|ol|dl|dt|dd|tr|td|th|table|thead|tbody|h[1-6]|hr|blockquote|section"
    "|article|html|body|center|pre|figure|figcaption|header|footer"
)
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|img|small|big|sub|sup|label|video|source|iframe|wbr|button"
    "|code|del|ins|mark|strike"
)
_ATTRIBUTES = r"(?:\s[^<>=]{0,200}=[^<>]{0,2000})?\s*/?"
_HIDDEN = re.compile(r"<!--.{0,5000}?-->|<(script|style)\b[^<>]*>.{0,50000}?</\1>", re.I | re.S)
_BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS}){_ATTRIBUTES}>", re.I)
_INLINE_TAG = re.compile(rf"</?(?:{_INLINE}){_ATTRIBUTES}>", re.I)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
# Chinese has no space after a link, so one ends with its last ASCII address character.
_LINK = re.compile(
    r"(?:https?://|\bwww\.)[\w.~:/#@$&*+;=%-]*(?:\?[\w.~:/?#@$&*+;=%,-]*)?[\w/=#]", re.I | re.ASCII
)
_SURROGATES = re.compile(r"&#(5[56]\d{3});&#(5[67]\d{3});")  # an emoji, as JavaScript escapes it
# The zero-width joiner is absent: it holds emoji together.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\ufffc]"
)
_SPACES, _EDGES = re.compile(r"\s+"), re.compile(r"\A | \Z")


class _Edit(NamedTuple):
    start: int  # offsets of the replacement, in the text after the edit
    end: int
    old_start: int  # offsets of the match, in the text before the edit
    old_end: int


class EditedText:
    """A text remembers its edits, so that offsets can be mapped back to the original."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._rounds: list[list[_Edit]] = []

    def replace(self, pattern: Any, replacement: str | Callable[[Any], str]) -> None:
        """Replace each match of a compiled pattern by a plain string, or by a function's result."""
        edits: list[_Edit] = []

        def noted(found: Any) -> str:
            new = replacement if isinstance(replacement, str) else replacement(found)
            if new != found[0]:
                start = found.start() + (edits[-1].end - edits[-1].old_end if edits else 0)
                edits.append(_Edit(start, start + len(new), *found.span()))
            return new

        self.text = pattern.sub(noted, self.text)
        if edits:
            self._rounds.append(edits)

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """Return the smallest range of the original text that became this non-empty range."""
        for edits in reversed(self._rounds):
            if before := bisect_right(edits, start, key=lambda edit: edit.start):
                edit = edits[before - 1]
                start = edit.old_start if start < edit.end else start - edit.end + edit.old_end
            if before := bisect_left(edits, end, key=lambda edit: edit.start):
                edit = edits[before - 1]
                end = edit.old_end + max(0, end - edit.end)
        return start, end


def clean_markup(text: str, boilerplate: Iterable[str] = ()) -> str:
    clean_markup_in_place(edited := EditedText(text), boilerplate)
    return edited.text


def clean_markup_in_place(edited: EditedText, boilerplate: Iterable[str]) -> None:
    for _ in range(MAX_ESCAPE_DEPTH):
        edited.replace(_SURROGATES, _join_surrogates)
        edited.replace(_ENTITY, _unescape)
    edited.replace(_INVISIBLE, "")
    edited.replace(_HIDDEN, "")
    edited.replace(_BLOCK_TAG, " ")
    edited.replace(_INLINE_TAG, "")
    edited.replace(_LINK, "")
    edited.replace(_SPACES, " ")
    edited.replace(_EDGES, "")
    text, phrases = edited.text, [*BOILERPLATE, *boilerplate]
    for phrase in phrases * 2:  # one phrase may hide another behind it
        if (bare := text.rstrip(" >»›")).endswith(phrase):
            text = bare
        text = text.removesuffix(phrase).rstrip()
    edited.text = text  # only the end was removed, so no offset moves


def _join_surrogates(entities: re.Match[str]) -> str:
    halves = chr(int(entities[1])) + chr(int(entities[2]))
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(entity: re.Match[str]) -> str:
    """Decode an entity but keep unknown names: html.unescape would find `&not` in `&nothing;`."""
    name = entity[0][1:]
    return html.unescape(entity[0]) if name[0] == "#" else html.entities.html5.get(name, entity[0])
