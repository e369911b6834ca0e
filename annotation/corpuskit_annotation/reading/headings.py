"""What the headings of a ratings table mean."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from corpuskit.dataset.vocabulary import ID_COLUMNS, SPEAKER_COLUMNS
from corpuskit_annotation.statistics.reliability import CATEGORY

PAD = ("pleasure", "arousal", "dominance")
LISTENING = ("clarity", "expressiveness")
EMOTION, TIME = "emotion", "response_time"
KEYS = ("item", "rater", "dimension")
VALUE = "rating"

# Of two headings for the item or the rater, the one listed first is taken.
_NAMES = {
    "item": "item utterance utt file filename audiofile wav wavfile audio clip stimulus recording "
    f"segment path 语音 音频 文件 文件名 样本 {' '.join(ID_COLUMNS)} "
    "sample sentence 语料 语句 句子",
    "rater": "rater annotator judge listener coder evaluator labeler labeller worker observer "
    "标注者 标注员 标注人 评分者 评分员 评分人 评价者 评价人 评估者 听辨者 听辨人 "
    "participant respondent user subject 被试 姓名",
    "dimension": "dimension dim attribute 维度",
    VALUE: "rating score value 评分 得分 分数 分值",
    "pleasure": "p v pleasure valence val pleasantness 愉悦度 愉悦 效价",
    "arousal": "a arousal activation aro act 激活度 激活 唤醒度 唤醒",
    "dominance": "d dominance dom 优势度 优势 支配度 控制度",
    "clarity": "clarity speechclarity 清晰度 语音清晰度",
    "expressiveness": "expressiveness expressivity expression emotionalexpression "
    "表现力 情感表现力 情感表达 情感表达度",
    EMOTION: "intendedemotion targetemotion intended 目标情感 emotion emo emotionlabel "
    "emotioncategory emotionclass 情感 情绪 情感类别 情绪类别 情感类型 情感标签",
    CATEGORY: "category perceived perceivedemotion vote choice 类别 感知情感",
    TIME: "responsetime reactiontime rt latency timetaken seconds time "
    "反应时 反应时间 用时 所用时间",
}
_RANKS = {
    name.replace("_", ""): (role, rank)
    for role, names in _NAMES.items()
    for rank, name in reversed(list(enumerate(names.split())))
}
_OF_A_KEY = r"(?:ids?|name|no|nr|number|code|编号|名称|姓名|名)$"
_OF_A_VALUE = r"rating|score|评分|得分"
_OF_A_TIME = r"(?:ms|s|secs?|seconds|毫秒|秒)$"
_RANGE = r"[(\[]\s*[-+\u2212]?\d+\s*(?:[-\u2013~]|\.\.|to)\s*[-+]?\d+\s*分?[)\]]"
_SUMMARY = re.compile(
    r"(?<![a-z])(?:mean|avg|average|median|total|summary|clipped|weighted|mittelwert|durchschnitt"
    r"|moyenne|promedio|gemiddelde|variance|deviation|stdev|stddev)s?(?![a-z])"
    r"|平均|均值|均分|标准差|中位数|合计|总计|总分|汇总"
)
# These are people's names and initials too, and so count only beside one of the above.
_SHORT_SUMMARIES = ("m", "n", "sd", "se", "std", "min", "max", "sum", "count")
_WITH_A_SUMMARY = r"grand|overall|standard|std|ratings?|scores?|values?|[\W_总值分数]"
_ABOUT_ITEMS = (
    *SPEAKER_COLUMNS,
    *("sex", "gender", "age", "duration", "length", "text", "transcript", "language", "sitting"),
    *("session", "take", "order", "no", "nr", "note", "notes", "comment", "comments", "remarks"),
    *("序号", "性别", "年龄", "时长", "文本", "备注", "发音人"),
)


def folded(text: str) -> str:
    """Without case and character width."""
    return unicodedata.normalize("NFKC", text).casefold()


def summaries(names: Iterable[str], *, whole: bool = False) -> set[str]:
    """The columns, sheets or rows that hold statistics, and no rater's answers.

    ``whole`` is for ids, of which such a word may be a part.
    """
    texts = {name: folded(name) for name in names}
    found = {name for name, text in texts.items() if _SUMMARY.search(text)}
    if whole:
        found = {n for n in found if not re.sub(_WITH_A_SUMMARY, "", _SUMMARY.sub("", texts[n]))}
    short = {name for name, text in texts.items() if text.rstrip(".") in _SHORT_SUMMARIES}
    lettered = any(len(text) == 1 and text.isalpha() for n, text in texts.items() if n not in short)
    if found or {"m", "sd"} <= {texts[name] for name in short}:
        found |= {name for name in short if len(name) > 1 or not lettered}
    return found


def is_about_items(heading: str) -> bool:
    """Whether a column describes the item, and so is no rater's."""
    role = role_of(heading) if len(heading) > 1 else None
    return role == "item" or re.sub(r"\(.*|\W+$", "", folded(heading)).strip() in _ABOUT_ITEMS


@lru_cache(1 << 16)
def meaning(heading: str) -> tuple[str, int] | None:
    """The role of a whole heading, and its rank among the names for that role."""
    text = re.sub(_RANGE, "", folded(heading))
    joined = re.sub(r"[\W_]+", "", text)
    if found := _RANKS.get(joined):
        return found
    for extra, roles in ((_OF_A_KEY, KEYS), (_OF_A_TIME, (TIME,))):
        if (found := _RANKS.get(re.sub(extra, "", joined))) and found[0] in roles:
            return found
    # "Pleasure (P)", "愉悦度P", "valence score": one role, in any number of words.
    words = re.findall(r"[a-z]+|[^\W_a-z]+", re.sub(_OF_A_VALUE, " ", text))
    meant = [_RANKS.get(word) for word in words]
    if not meant or not meant[0] or any(not one or one[0] != meant[0][0] for one in meant):
        return None
    # "A_A" is the arousal of a rater called A.
    return meant[0] if len(words) == 1 or max(map(len, words)) > 1 else None


def role_of(heading: str) -> str | None:
    found = meaning(heading)
    return found[0] if found else None


def dimension_of(text: str, named: Mapping[str, str]) -> str | None:
    """The dimension that a text names. ``named`` has the user's own names, folded."""
    role = named.get(folded(text)) or role_of(text)
    return None if role in (*KEYS, VALUE) else role


def halves(heading: str, named: Mapping[str, str], *, first: bool) -> tuple[str, str, str] | None:
    """Split "r01_P" or "Valence 3" into the dimension, its spelling, and whose column it is.

    ``first`` says at which end the dimension is. The longest name that fits there is taken.
    """
    text = unicodedata.normalize("NFKC", heading)
    cuts = [found.span() for found in re.finditer(_BOUNDARY, text[:200])]
    for start, stop in reversed(cuts) if first else cuts:
        ends = text[:start], text[stop:]
        word, rest = ends if first else ends[::-1]
        if (rest := rest.strip(" _-.:/()[]")) and (dimension := dimension_of(word, named)):
            return dimension, word, rest
    return None


# Separators, or a change between digits, Latin letters and others, or from lower to upper case.
# Chinese has no spaces, so any two of its characters can be parted.
_BOUNDARY = r"[\W_]+|(?<=\d)(?=\D)|(?<=\D)(?=\d)|(?<=[a-z])(?=[A-Z])|(?<=[^\0-\x7f])|(?=[^\0-\x7f])"
