"""Declare what each annotation tool exports: its signature, its columns, and which rows count.

The strings are JMESPath expressions, apart from `keys`. The first tool that fits a file is taken.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from encoderlab.io import paths


class Tool(NamedTuple):
    name: str
    keys: str  # that one of the first rows has, with spaces between them
    signature: str = "@"  # that holds in that row
    rows: Sequence[str] = ()  # the lists, one inside the other, whose items are the rows
    columns: str = "@"  # an object of a row's columns
    answers: str = "`{}`"  # an object of those that hold answers; without any, each column may
    where: str = "@"  # the rows that somebody has annotated and accepted
    status: str = ""  # the field that says so. A task's own `where` on it replaces this rule.
    bookkeeping: Collection[str] = ()  # columns that are never the answer
    # The column that accepts or rejects a label, with the rows that count if it is the answer.
    verdict: tuple[str, str] | None = None
    doubt: str = ""  # why its rows are read only if the task's own `where` picks them
    counts_utf16: bool = False  # in the spans that are marked on its page


def _each(mapping: str, value: str) -> str:
    """Return the expression that maps each value of an object. In `value`, it is `[1]`."""
    return f"from_items(items({mapping})[*].[[0], {value}])"


def _taxonomy(value: str) -> str:
    return f"{value}.taxonomy[*].join(' > ', @)"


_JUDGED = "contains(['accept', 'reject', 'ignore'], answer)"
_PRODIGY = Tool(
    "Prodigy",
    "text answer",
    where="answer == 'accept'",
    status="answer",
    verdict=("answer", "answer == 'accept' || answer == 'reject'"),
)
_PRODIGY_SPANS = _PRODIGY._replace(
    signature=f"{_JUDGED} && (spans || tokens)",
    answers="{spans: spans[?(answer || 'accept') == 'accept'] || `[]`}",
    verdict=None,
)
_PRODIGY_CHOICE = _PRODIGY._replace(
    signature=f"{_JUDGED} && accept != `null`", answers="{accept: accept}"
)
# `merge` keeps the chosen ids first and gives each its option's text, and `zip` drops the others.
_CHOSEN_TEXTS = (
    "zip(accept || `[]`, values(merge(from_items((accept || `[]`)[*].[@, @]),"
    " from_items((options || `[]`)[?text != `null`].[id, text]))))[*][1]"
)
PRODIGY = [
    _PRODIGY_CHOICE._replace(  # Its options are numbered, and their texts name the classes.
        signature=f"{_PRODIGY_CHOICE.signature} && options[?text != `null`]"
        " && !(options[?to_number(id) == `null`])",
        answers=f"{{choice: {_CHOSEN_TEXTS}}}",
    ),
    _PRODIGY_CHOICE,
    _PRODIGY._replace(
        signature=f"{_JUDGED} && label && !contains(['ner_manual', 'spans_manual'], _view_id)",
        answers="{label: label}",
    ),
    _PRODIGY_SPANS._replace(
        signature=f"{_JUDGED} && (_view_id == 'ner' || (!tokens && spans[?rank != `null`]))",
        doubt="each row judges one suggested span, so its text may have others that nobody marked",
    ),
    _PRODIGY_SPANS,
    _PRODIGY._replace(signature=f"{_JUDGED} && _input_hash"),
    Tool("Prodigy", "text _input_hash"),  # before anyone has answered
]

_LABEL_STUDIO = Tool(
    "Label Studio",
    "data",
    signature="type(data) == 'object' && type(not_null(annotations, completions)) == 'array'",
    # A task gives a row for each annotator, unless an annotation is marked as the ground truth.
    rows=[
        "(annotations || completions)[?!was_cancelled && !skipped] | ([?ground_truth] || @)"
        " | [].{result: result || `[]`, completed_by: completed_by} || `[{}]`"
    ],
    columns="merge({id: id}, data)",
    answers="merge(from_items((result || `[]`)[?value.start == `null`].[from_name || 'choice',"
    f" not_null(value.choices, {_taxonomy('value')}, value.rating, value.number)]),"
    " {annotations: result[].value | [?labels || choices || hypertextlabels || htmllabels]})",
    where="result != `null`",
)
_FLAT_ANSWERS = f"[1].choices, [1][0].rating, [1][0].number, {_taxonomy('[1][0]')}"
_LABEL_STUDIO_FLAT = Tool(  # JSON-MIN, CSV and TSV
    "Label Studio",
    "id annotator annotation_id",
    columns=_each("@", f"not_null({_FLAT_ANSWERS}, [1])"),
    where="annotator != `null` || annotation_id != `null`",
    bookkeeping=("id", "annotator", "annotation_id", "lead_time", "agreement", "history"),
)
# Spans in HTML count the characters that a browser shows.
_IN_HTML = "[?hypertextlabels || htmllabels || startOffset]"
_HTML_SPANS = (
    "[?text && start != `null`].{text: text,"
    " start: not_null(globalOffsets.start, startOffset, start),"
    " end: not_null(globalOffsets.end, endOffset, end),"
    " labels: hypertextlabels || htmllabels || labels} | [?labels]"
)
LABEL_STUDIO = [
    _LABEL_STUDIO._replace(
        signature=f"annotations[].result[].value | {_IN_HTML}",
        columns=f"merge({{id: id}}, {_each('data', 'without_tags([1])')})",
        answers=f"{{annotations: result[].value | {_HTML_SPANS}}}",
    ),
    _LABEL_STUDIO,
    _LABEL_STUDIO_FLAT._replace(
        signature=f"values(@)[?@{_IN_HTML}]",
        columns=_each("@", f"(([1]{_HTML_SPANS}) || not_null({_FLAT_ANSWERS}, without_tags([1])))"),
    ),
    _LABEL_STUDIO_FLAT,
    # Without `id` it may be somebody's own sheet, in which a label counts whoever gave it.
    _LABEL_STUDIO_FLAT._replace(
        keys="annotator annotation_id", where=f"{_LABEL_STUDIO_FLAT.where} || label != `null`"
    ),
]

DOCCANO = [
    Tool(
        "doccano",
        "id text Comments",
        answers="{label: label, entities: entities, cats: cats}",
        counts_utf16=True,
    ),
    Tool(  # before version 1.3
        "doccano",
        "text annotation_approver",
        answers="{labels: labels,"
        " annotations: annotations[?start_offset == `null`].label || annotations}",
        counts_utf16=True,
    ),
]

SPACY = [
    Tool(
        "spaCy",
        "text cats",
        "keys(cats)",
        answers="{cats: cats || `null`, ents: ents, entities: entities}",
    ),
    Tool("spaCy", "text ents tokens", answers="{ents: ents}", where="ents != `null`"),
    Tool(
        "spaCy",
        "1 2",
        signature="type([0]) == 'string' && not_null([1].entities, [1].cats) != `null`",
        columns="merge(@, {text: [0]})",
        answers="{entities: [1].entities, cats: [1].cats || `null`}",
    ),
]

NLTK = Tool(  # A sentence is a list of pairs, each of a token and its tag.
    "NLTK",
    "1 2",
    signature="!(values(@)[?type(@) != 'array' || length(@) != `2` || type([1]) != 'string'])",
    columns="{tokens: *[0]}",
    answers="{tags: *[1]}",
)

_RESPONSES = "values(@)[?[0].status && contains(keys([0]), 'user_id')]"
# The library `datasets` stores spans as a list of starts, one of ends and one of labels.
_SPANS_OR_VALUE = (
    "not_null([@][?start != `null`].zip(zip(start, end), label) | [0]"
    " | [*].{start: [0][0], end: [0][1], label: [1]}, @)"
)


def _ending(suffix: str) -> str:
    """Return the expression of the names and cells of the columns with a suffix, in one order."""
    return f"sort_by(items(@)[?ends_with([0], '{suffix}')], &[0])"


ARGILLA = [
    Tool(  # version 1, in which pandas writes a span's label first
        "Argilla",
        "annotation status",
        signature="contains(['Default', 'Edited', 'Validated', 'Discarded'], status)",
        columns="merge(@, inputs || `{}`)",
        answers="{annotation: annotation[?type(@) == 'array'].{label: [0], start: [1], end: [2]}"
        " || annotation}",
        where="status == 'Validated'",
        status="status",
    ),
    Tool(  # FeedbackDataset
        "Argilla",
        "external_id",
        signature=_RESPONSES,
        answers=_each("@", f"([1][?status == 'submitted'].value | [0] | {_SPANS_OR_VALUE})"),
        where=f"{_RESPONSES}[] | [?status == 'submitted']",
    ),
    Tool(  # version 2, which leaves out whether a response is submitted, a draft or discarded
        "Argilla",
        "fields responses status",
        signature="type(fields) == 'object' && type(responses) == 'object'",
        columns="merge(@, metadata || `{}`, fields)",
        answers=_each("responses", "([1][].value | [0])"),
        where="status == 'completed'",
        status="status",
    ),
    Tool(  # version 2, flattened
        "Argilla",
        "_server_id status",
        answers=f"from_items(zip({_ending('.responses')}, {_ending('.responses.status')})"
        "[*].[[0][0], (zip([0][1] || `[]`, [1][1] || `[]`)[?[1] == 'submitted'] | [0][0])])",
        where=f"{_ending('.responses.status')}[?contains([1] || `[]`, 'submitted')]",
    ),
]

_JOBS = "values(@)[?starts_with(type || '', 'groundtruth/')]"
GROUND_TRUTH = Tool(
    "SageMaker Ground Truth",
    "source",
    signature=_JOBS,
    answers=_each(
        "@",
        """not_null([1]."class-name", [1]."class-map".*,"""
        " [1].annotations.entities[*].{start: startOffset, end: endOffset, label: label})",
    ),
    where=f"""{_JOBS} && !(values(@)[?"failure-reason"])""",
)


def _chats(turns: str, role: str, content: str) -> list[Tool]:
    """Declare chats, whose last turns are the text and, unless a column has it, its label."""
    said = f"(type({content}) == 'array' && join(' ', {content}[].[text || value][]) || {content})"
    is_reply = f"contains(['assistant', 'model', 'gpt'], {role})"
    is_question = f"contains(['user', 'human'], {role} || 'user')"
    chat = Tool(
        "chat",
        turns,
        signature=f"{turns}[?{is_question} && {content}]",
        columns=f"merge(@, {{text: {turns}[?{is_question}] | [-1] | {said}}})",
        answers=f"{{label: {turns}[?{is_reply}] | [-1] | {said}}}",
        where=f"{turns}[-1] | {is_reply} && weight != `0`",
    )
    answers = f"{{label: label, reply: [{turns}[-1]][?{is_reply}] | [0] | {said}}}"
    return [chat._replace(keys=f"{turns} label", answers=answers, where="@"), chat]


CHATS = [
    *_chats("messages", "role", "content"),
    *_chats("conversations", "from", "value"),  # ShareGPT
    *_chats("conversations", "role", "content"),
    *_chats("contents", "role", "parts"),  # Gemini
]

_SQUAD = Tool("SQuAD", "paragraphs", signature="paragraphs[?qas]", rows=["paragraphs", "qas"])
# An answer of another category, such as yes or no, may have no text although it is given.
_MARKED_OR_NOT_GIVEN = "text != `null` || (answer_category || 'NOT_GIVEN') == 'NOT_GIVEN'"
QUESTIONS = [
    Tool(
        "MRQA",
        "context qas",
        signature="qas[?detected_answers]",
        rows=["qas"],
        columns="{id: qid || id, context: context, question: question}",
        answers="{answers: [detected_answers[].{text: text, start: char_spans[0][0]}, answers][]}",
    ),
    _SQUAD._replace(
        name="Haystack",
        signature="paragraphs[].qas[].answers[] | [?answer_category]",
        where=f"!answers || answers[?{_MARKED_OR_NOT_GIVEN}]",
    ),
    _SQUAD,
    Tool(  # Its context starts 300 characters before the answer, whose offset is the document's.
        "Haystack",
        "answer_id question context text answer_start",
        answers="{answer: [{text: text || '', start: min([answer_start || `0`, `300`])}]}",
        where=_MARKED_OR_NOT_GIVEN,
    ),
]

TOOLS = [
    *PRODIGY,
    *LABEL_STUDIO,
    *DOCCANO,
    *SPACY,
    *ARGILLA,
    GROUND_TRUTH,
    *CHATS,
    *QUESTIONS,
    NLTK,
]


def may_be_export(names: Collection[str]) -> bool:
    """Tell whether a tool exports these columns, so that it may add others or read them all."""
    return any(set(tool.keys.split()) <= set(names) for tool in TOOLS)


def tool_of(first_rows: Sequence[Mapping[str, Any]]) -> Tool | None:
    for tool in TOOLS:
        keys = set(tool.keys.split())
        for row in first_rows:
            with suppress(ValueError):  # It only has columns of those names.
                if row.keys() >= keys and paths.holds(tool.signature, row):
                    return tool
    return None
