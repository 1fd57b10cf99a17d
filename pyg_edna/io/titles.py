"""What the usual titles of columns mean, in files and in DataFrames."""

import re
from collections.abc import Sequence

NODE_TITLE = re.compile(
    r"(?i)(source|target|src|dst|tgt|from|to|head|tail|bait|prey|node|vertex|protein|gene|interactor|symbol"
    r"|name|id|query|subject|regulator|tf|sender|receiver|origin|destination|parent|child|pre|post)"
    r"([ _.-]?(node|id|name|symbol))*[ _.-]?[12ab]?"
)
ENDS = (
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("src", "tgt"), ("bait", "prey")),
    *(("pre", "post"), ("sender", "receiver"), ("protein1", "protein2"), ("node1", "node2")),
)
WEIGHTS = ("weight", "combinedscore", "score")
TIME = re.compile(r"(unix|date)?(time|timestamp|ts)|date|year|day")
NO_WEIGHT = re.compile(rf"{TIME.pattern}|(edge)?(id|key|index|type|kind|label)")


def plain(title: object) -> str:
    """In lower case, and without what separates its words."""
    return re.sub(r"[\s_.-]", "", str(title).lower())


def titled_columns(titles: Sequence[object]) -> list[int]:
    """The two ends of an edge and its weight, as far as unmistakable titles tell."""
    words = [plain(title) for title in titles]
    weight = [words.index(title) for title in WEIGHTS if title in words][:1]
    for stems in words, [re.sub("(node|id|name)+$", "", word) for word in words]:
        for pair in ENDS:
            if all(stems.count(title) == 1 for title in pair):
                return [*map(stems.index, pair), *weight]
    others = [
        column for column, word in enumerate(words) if column not in weight and not TIME.fullmatch(word)
    ]
    return others + weight if len(words) == 3 and len(others) == 2 else []


def may_be_weight(title: object) -> bool:
    return not NO_WEIGHT.fullmatch(plain(title))
