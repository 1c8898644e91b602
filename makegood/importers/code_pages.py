"""How much a text looks like what people write in each Windows code page.

Nearly any bytes decode in all of them, so only spelling tells them apart. General detectors need more
text than the one name or currency sign that a sheet of orders may hold.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

_PUNCTUATION = re.compile(r"[\xa0–—‘’“”„…•«»°№™®©]|(?<![^\W\d_])[€£¥฿×](?![^\W\d_])")

# Anything but a letter or a character beyond ASCII ends a word.
_IN_WORD = r"[A-Za-z\x80-\U0010ffff]"
_WESTERN_WORD = re.compile(rf"(?<!{_IN_WORD})[¿¡]?[A-Za-zÀ-ÖØ-öø-ÿŒœŠšŽž]++[ºª]?(?!{_IN_WORD})")
# What Polish, Czech and Turkish letters turn into. Their code pages are too close to be guessed.
_NOT_WESTERN = re.compile(r"[A-Za-z][³¹¿]|[ýþðÝÞ]|\bè[a-z]|ì[a-z]|ø[áí]|[áí][øè]")
_RUSSIAN_WORD = re.compile(rf"(?<!{_IN_WORD})(?:[А-ЯЁІЇЄ]?[а-яёіїєў]++|[А-ЯЁ]++)(?!{_IN_WORD})")
_NOT_RUSSIAN = re.compile(
    r"^[ьъы]|^й[^ое]|[аеиоуыэюяьъ][ьъы]|[^аеиоуыэюяёії]{5}|[аеиоуыэюя]{4}|[^аеиоуыэюяёії]й"
)
_RUSSIAN_SHORT = frozenset({"в", "и", "с", "к", "о", "у", "а", "р", "г", "шт"})

# A consonant with the vowels and tone mark that may stand around it. Rare letters are left out.
_THAI_SYLLABLES = re.compile(r"(?:[เ-ไ]?[กขคงจฉชซญฐณด-ฤลว-หอฮ](?:[ัิ-ู็]?[่-๋์]|[ัิ-ู็])?(?:าะ|[ะาำ])?[ๆฯ]?)+")
_THAI_RUN = re.compile(r"(?<![A-Za-z\u0e00-\u0e7f])[\u0e00-\u0e7f]{2,}|(?<=[A-Za-z])[\u0e00-\u0e7f]{4,}")
_THAI_VOWEL = re.compile(r"[ะ-ูเ-ไอว]")

_COMMON_CHINESE = frozenset(
    "的一是不了在有我他她你您们这那个中大小来上下到说为和也时要就出会可以对没很太好还都能请吗呢吧么什"
    "给把被让想知道看等再已经多少两三份点分钟天今昨晚早午迟慢快送收发货到达外卖餐饭菜面汤茶奶鸡肉品商"
    "订单号编退款钱金额元币种原因备注客户顾消息留言数量语言错漏缺坏破损洒冷凉取换赔补偿付支价费包装件"
    "东西问题处理谢系统故障合计总表名姓王李张刘陈杨黄赵周吴先生女士北京海店员骑手配超过得实际日期月年"
    "，。！？、：；（）￥"
)


def _beyond_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _western(text: str) -> int:
    if _NOT_WESTERN.search(text):
        return 0
    return sum(
        _beyond_ascii(word)
        for word in _WESTERN_WORD.findall(text)
        if word.lower() in ("à", "é", "è", "å")
        or (not re.search(r"[^\x00-\x7f]{3}|[a-z][À-Þ]", word) and re.search("[A-Za-z]", word))
    )


def _russian(text: str) -> int:
    return sum(
        len(word)
        for word in map(str.lower, _RUSSIAN_WORD.findall(text))
        if word in _RUSSIAN_SHORT
        or (len(word) > 1 and re.search("[аеиоуыэюяёії]", word) and not _NOT_RUSSIAN.search(word))
    )


def _thai(text: str) -> int:
    count = 0
    for run in _THAI_RUN.findall(text):
        strays = len(_THAI_SYLLABLES.sub("", run))
        if 6 * len(_THAI_VOWEL.findall(run)) >= len(run):
            count += max(0, len(run) - 4 * strays)
    return count


def _chinese(text: str) -> int:
    # About half of everyday text is made of these characters, and next to none of misread text.
    return 5 * sum(character in _COMMON_CHINESE for character in text) // 2


@dataclass(frozen=True)
class CodePage:
    name: str
    script: str
    _well_spelled: Callable[[str], int]

    def fit(self, text: str) -> float:
        """The share of the characters beyond ASCII that look right."""
        words = _PUNCTUATION.sub(" ", text)
        total, letters = _beyond_ascii(text), _beyond_ascii(words)
        return min(1, (total - letters + self._well_spelled(words)) / total)


CODE_PAGES = {
    "cp1252": CodePage("Windows-1252", "Western European", _western),
    "cp1251": CodePage("Windows-1251", "Cyrillic", _russian),
    "cp874": CodePage("Windows-874", "Thai", _thai),
    "gbk": CodePage("GBK", "Chinese", _chinese),
}
