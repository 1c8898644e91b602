"""Takes personal details out of free text, as far as patterns can."""

import re
from collections.abc import Mapping

_NAME = r"[A-ZÀ-ÞА-ЯЁ][^\W\d_]+(?:['’-][^\W\d_]+)?"
_FULL_NAME = rf"{_NAME}(?: {_NAME}){{0,2}}"
_STREETS = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|square|close|terrace"
)
_HOUSE = r"[0-9][0-9/]*[a-zа-я]?"

_Patterns = list[tuple[str, str]]
# These go first, since an id inside one would break it in two.
_LINKS: _Patterns = [
    ("e-mail", r"(?<![A-Za-zА-я0-9._%+-])[A-Za-zА-я0-9._%+-]+@[A-Za-zА-я0-9-]+(?:\.[A-Za-zА-я0-9-]+)+"),
    ("link", r"(?i)(?:\b[a-z]{2,12}://|www\.)\S+|https?://\S+"),
    ("link", r"(?ai)\b(?:[a-z0-9-]{1,63}\.){1,6}(?:(?:com|net|org|io|ru|cn|th|uk)\b|[a-z]{2,12}/)[!-~]*"),
]
_OTHERS: _Patterns = [
    ("handle", r"@[A-Za-z0-9_.]{2,40}"),
    ("handle", r"(?i)(?P<cue>(?:line id|wechat|微信号?|ไลน์|ไอดี)\s*[:：是]?\s*)[a-z0-9_.-]{3,}"),
    # Phones, cards and accounts: seven digits or more.
    ("number", r"\+?\(?\d(?:[ ().-]{0,2}\d){6,}"),
    (
        "address",
        rf"(?i)\b{_HOUSE},? (?:[\w.'’-]+ ){{1,3}}(?:{_STREETS})\b"
        rf"(?:\.?,? (?-i:{_FULL_NAME}))?(?:,? (?-i:[A-Z]{{2}} )?\d{{5}})?",
    ),
    ("address", r"(?i:\b(?:apt|apartment|flat|unit|suite|room|p\.?o\.? box)\.? #?\d+\w?)"),
    ("address", r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b"),
    (
        "address",
        r"(?i)\b(?:ул\.|улиц[аеуы]\b|проспект\w?\b|пр-т|переул(?:ок|ке)|пер\.|шоссе|бульвар\w?\b)"
        rf" ?[\w-]+(?:,? (?:д\.|дом)? ?{_HOUSE})?|\b(?:кв\.?|квартир\w|д\.|корп\.) ?{_HOUSE}",
    ),
    (
        "address",
        r"(?:บ้านเลขที่ ?)?(?:(?<!\d)\d[\d/]* ?)?(?:ถนน|ซอย|แขวง|เขต|ตำบล|อำเภอ|จังหวัด|หมู่บ้าน|คอนโด|[ถซ]\.) ?\S+"
        r"(?: \d+)?|(?:บ้านเลขที่|ห้อง|หมู่) ?\d[\d/]*",
    ),
    (
        "address",
        r"[一-鿿]{2,16}(?:路|街|大道|巷|弄|小区|大厦)[\d一二三四五六七八九十百]{1,5}[号號]?"
        r"|(?<!\d)\d+(?:号楼|栋|幢|单元|室)",
    ),
    (
        "name",
        r"(?P<cue>(?i:\b(?:my name is|my name['’]s|name:|this is|i am|i['’]m|mrs?\.?|ms\.?|miss|dr\.?|"
        r"named|called|driver|courier|rider|меня зовут|это|курьер\w{0,2}|водител\w{1,2})) )" + _FULL_NAME,
    ),
    (
        "name",
        r"(?m)(?P<cue>(?:(?i:regards|thanks|thank you|sincerely|cheers|best|с уважением|спасибо)[,.!]?"
        rf"|[-–—])\s+){_FULL_NAME}(?=[.,]? *(?:$|\[))",
    ),
    ("name", r"(?P<cue>(?:ผม|ฉัน|หนู|เรา|ลูกค้า|คนขับ|ไรเดอร์|(?<!\S))ชื่อ ?|นามสกุล ?)\S+"),
    (
        "name",
        r"(?P<cue>我叫|我姓|(?:姓名|收件人|收货人|联系人)[:：是]? ?)[一-鿿]{1,3}|[一-鿿](?=先生|女士|小姐)",
    ),
]


def scrub(text: str, known: Mapping[str, str]) -> str:
    """`known` maps exact words, such as ids, to what stands for them."""
    text = _without(_LINKS, text)
    if words := sorted((each for each in known if each.strip()), key=len, reverse=True):
        either = "|".join(f"({re.escape(each)})" for each in words)
        whole = re.compile(rf"(?<![A-Za-z0-9])(?:{either})(?![A-Za-z0-9])", re.IGNORECASE)
        text = whole.sub(lambda hit: known[words[(hit.lastindex or 1) - 1]], text)
    return _without(_OTHERS, text)


def _without(patterns: _Patterns, text: str) -> str:
    """Where a pattern has the group `cue`, those words stay."""
    for label, pattern in patterns:
        text = re.sub(pattern, rf"\g<cue>[{label}]" if "<cue>" in pattern else f"[{label}]", text)
    return text
