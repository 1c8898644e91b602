"""The words by which the stand-in model reads a customer: English, Thai, Chinese, Russian and German."""

import re


def _any(english: str, thai: str, chinese: str, russian: str, german: str) -> re.Pattern[str]:
    # Thai and Chinese put no spaces between words, and Russian and German words are given by their stems.
    return re.compile(rf"\b(?:{english})\b|{thai}|{chinese}|\b(?:{russian}|{german})", re.IGNORECASE)


REASONS = {
    "late": _any(
        r"late|delay(?:ed)?|took (?:forever|too long)",
        "(?<!เ)ช้า|มาสาย|เลท",
        "迟到|晚了|晚到|延误|延迟|超时|太慢|迟了",
        "опозд|опазд|задерж|поздно|позже",
        "verspät|zu spät",
    ),
    "not_delivered": _any(
        r"(?:never|not|\w+n['’]t) (?:been )?(?:arrived?|came|come|delivered|received?|show(?:ed|n)? up)"
        "|never got|nothing (?:came|arrived)",
        "ไม่ได้รับ|ไม่มาส่ง|ไม่มาถึง|ของไม่มา|อาหารไม่มา",
        "[没未]有?(?:收到|送到|送达|送来)",
        "не (?:приш|привез|достав|получ|приех)",
        "(?:nie|nicht) angekommen",
    ),
    "missing_items": _any(
        r"missing|forgot(?:ten)?|left out|(?:not|\w+n['’]t) in the (?:bag|box)|(?:did not|didn['’]t) get",
        "ไม่ครบ|(?<!ฉีก)ขาด|หาย|ลืม|ไม่ได้ใส่",
        "少了|少送|少发|缺|漏(?:送|发|掉)",
        "не хват|не полож|не было|отсутств|забыл|недолож",
        "fehlt|vergessen",
    ),
    "wrong_items": _any(
        "(?<!went )(?<!is )wrong|incorrect|instead of|not what i ordered",
        "ผิด(?!หวัง)|ไม่ตรง(?!เวลา)",
        "[送发拿]错|错的|不对",
        r"не т(?:от|а|у|о|е)\b|перепута|вместо",
        "falsch",
    ),
    "damaged": _any(
        "damaged|broken?|spill(?:ed|t)|crushed|cracked|smashed|leak(?:ed|ing)|torn|squashed",
        "เสียหาย|แตก(?!ต่าง)|หกเลอะ|หกหมด|หก(?= |$)|ชำรุด|พัง|บุบ|ฉีก",
        "坏|破|碎|洒|撒了|漏了",
        "поврежд|разбит|разбил|слома|пролит|пролил|разлит|разлил|помят|протек|тресн",
        "kaputt|beschädigt|zerbrochen|zerrissen|defekt",
    ),
    "returned": _any(
        r"return(?:ed|ing)?|sen[td] (?:\S+ ){0,3}back",
        "คืนสินค้า|ส่งคืน|คืนของ",
        "退货|退回|寄回",
        r"вернула?\b(?! деньги)|возврат товара|вернуть товар|обратно",
        "zurückgeschickt",
    ),
    "cancelled": _any("cancel(?:l?ed|lation)?", "ยกเลิก", "取消", "отмен", "storn"),
}
ABOUT_ITEMS = ("missing_items", "wrong_items", "damaged", "returned")

FOR_A_PERSON = _any(
    r"ill|illness|sick|vomit\w*|poison\w*|allerg\w*|hospital|injur\w*|lawyer|attorney|legal|sue|lawsuit|court",
    "ป่วย|ท้องเสีย|อาเจียน|แพ้|โรงพยาบาล|บาดเจ็บ|เป็นพิษ|ทนาย|ฟ้อง",
    "生病|过敏|中毒|拉肚子|呕吐|医院|受伤|律师|起诉|法院",
    r"заболе|отрав|аллерг|больниц|тошн|травм|юрист|адвокат|суд[ае]?\b",
    "krank|verletzt|anwalt",
)
STATUS_QUESTION = _any(
    "where|when|status|track(?:ing)?|how long|any (?:news|update)",
    "ที่ไหน|ถึงไหน|อยู่ไหน|เมื่อไ|สถานะ",
    "在哪|到哪|什么时候|何时|状态|多久|进度",
    "где|когда|статус",
    "wo (?:ist|bleibt)|wann",
)

# An item belongs to a complaint in its own sentence, and first of all to one in its own clause.
SENTENCE_END = re.compile(r"[.!?;\n。！？；]|\bbut\b|แต่|但是|\bно\b", re.IGNORECASE)
CLAUSE_END = re.compile(r"[,，、]|\b(?:and|и|а)\b|และ|แล้วก็|而且|还有", re.IGNORECASE)

NUMBERS = {
    word: number
    for number, words in {
        1: "one หนึ่ง 一 один одна одного одной",
        2: "two both สอง 两 два две двух оба обе",
        3: "three สาม 三 три трёх трех",
        4: "four สี่ 四 четыре",
    }.items()
    for word in words.split()
}
