from itertools import pairwise
from random import Random

import pytest

FAMILY = "👩\u200d👩\u200d👧"


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("", "5", []),
        (" \n", "5", []),
        ("Short.\n", "6", ["Short."]),
        ("abcde\n\nfghij", "5", ["abcde", "fghij"]),
        ("one two" + "\n" * 30, "8, 4", ["one two\n"]),
        ("Short.", "6", ["Short."]),
        ("One.\n\nTwo is here. Three.", "20", ["One.\n\n", "Two is here. Three."]),
        ("One.\r\n\r\nTwo is here. Three.", "22", ["One.\r\n\r\n", "Two is here. Three."]),
        ("Hi\n\nIt is one. It is two. It is six.", "20", ["Hi\n\nIt is one. ", "It is two. ", "It is six."]),
        ("It costs 3.50 now. Pay\nit soon.", "25", ["It costs 3.50 now. ", "Pay\nit soon."]),
        ("a, b c\nd, e f\ng", "10", ["a, b c\n", "d, e f\ng"]),
        ("alpha beta gamma", "10", ["alpha beta", " gamma"]),
        ("今日は晴れ。明日は雨です。", "8", ["今日は晴れ。", "明日は雨です。"]),
        ("abcdefgh", "3", ["abc", "def", "gh"]),
        ("e\u0301" * 3, "3", ["e\u0301"] * 3),
        (FAMILY * 2, "7", [FAMILY] * 2),
        ("abcdefgh", "4, 2", ["abcd", "cdef", "efgh"]),
        ("one two six ten red", "12, overlap=5", ["one two six ", "six ten red"]),
    ],
)
def test_text_is_cut_at_the_best_break(evaluate, text, arguments, expected):
    assert evaluate(f"given | chunks({arguments})", given=text) == expected


def test_no_word_is_lost_and_no_chunk_is_blank_or_too_long(evaluate):
    for seed in range(300):
        random = Random(seed)
        breaks = ["", " ", " ", ". ", "\n", "\n\n", "。", "   ", "\u0301", "\r\n"]
        text = "".join(chr(0x4E00 + index) + random.choice(breaks) for index in range(60))
        size = random.randint(1, 40)
        plain = evaluate(f"given | chunks({size})", given=text)
        assert "".join("".join(plain).split()) == "".join(text.split())
        shared = evaluate(f"given | chunks({size}, {random.randrange(size)})", given=text)
        assert set("".join(shared)) >= set("".join(text.split()))
        assert all(each.strip() and len(each) <= size and each in text for each in plain + shared)


def test_an_overlap_repeats_whole_words(evaluate):
    found = evaluate("given | chunks(50, 15)", given=" ".join(f"w{index}" for index in range(200)))
    assert all(after.split()[0] in before.split() for before, after in pairwise(found))


def test_the_work_is_bounded(evaluate, fault):
    assert len(evaluate("given | chunks(4000)", given="x" * 2_000_000)) == 500
    assert "units of work" in fault(evaluate, "given | §chunks(90000, 89999)", given="x" * 99_000).message
    assert "less than that" in fault(evaluate, "'abc' | §chunks(2, 2)").message
