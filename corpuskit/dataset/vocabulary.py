"""One spelling for what corpora spell differently."""

from __future__ import annotations

__all__ = ["ID_COLUMNS", "SPEAKER_COLUMNS", "category_of", "column_name", "spelled"]

ID_COLUMNS = (
    "id",
    "utterance",
    "utterance_id",
    "utt_id",
    "item",
    "file",
    "filename",
    "sweep",
    "编号",
    "文件名",
    "path",
    "audio",
    "wav",
)
SPEAKER_COLUMNS = ("speaker", "speaker_id", "participant", "subject", "说话人", "被试")

_OWN_COLUMNS = {
    **dict.fromkeys(SPEAKER_COLUMNS, "speaker"),
    **dict.fromkeys(["sex", "gender", "性别"], "sex"),
    **dict.fromkeys(["emotion", "情感", "情绪"], "emotion"),
    **{
        name: name
        for name in ("id", "sitting", "language", "category", "material", "text", "duration")
    },
}
_SEXES = {
    **dict.fromkeys(["f", "w", "female", "woman", "女"], "female"),
    **dict.fromkeys(["m", "male", "man", "男"], "male"),
}
_CATEGORIES = {
    "happy": "happiness joy",
    "angry": "anger",
    "sad": "sadness",
    "fearful": "fear",
    "disgusted": "disgust",
    "surprised": "surprise",
    "bored": "boredom",
}
_CATEGORY_OF = {word: name for name, words in _CATEGORIES.items() for word in words.split()}


def column_name(heading: str) -> str:
    """The corpus's own name for a sheet's column, if it has one."""
    return _OWN_COLUMNS.get(heading.casefold().replace(" ", "_"), heading)


def spelled(column: str, value: str) -> str:
    """A value as the corpus spells it in that column."""
    if column == "sex":
        return _SEXES.get(value.lower(), value.lower())
    return value.lower() if column in ("emotion", "category") else value


def category_of(emotion: str) -> str:
    """The name that all corpora share for an emotion. An unknown one is its own category."""
    return _CATEGORY_OF.get(emotion, emotion)
