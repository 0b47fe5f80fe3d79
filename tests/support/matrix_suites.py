"""Random test matrices, and a case-by-case expander that judges the real one."""

import re
import struct

import yaml

HEAD = """\
Dialect: plain
Datatypes:
  - kind: {bases: [c_int], attr: {single: 0, double: 1, half: 7}}
Arguments:
  - function: c_char*12
  - name: c_char*12
  - category: c_char*12
  - known_bug_platforms: c_char*16
  - trans: c_char
  - M: c_int64
  - N: c_int32
  - K: c_int16
  - alpha: c_double
  - type: kind
  - flag: c_bool
Dictionary lists to expand: [arguments, sizes, precision, {function: precision}]
Defaults: {function: f, name: t, category: quick, trans: N, M: 1, N: 2, K: 3, alpha: 1.0, type: single,
           flag: false}
"""
RECORD = struct.Struct("@12s12s12s16scqihdi?0q")
KINDS = {"single": 0, "double": 1, "half": 7}
VALUES = {
    "trans": ["N", "T"],
    "M": [0, 1, 2, 300, -1, 1 << 40, "1..3", "4..0..-2"],
    "N": [0, 1, 2, 70000],
    "K": [1, 2, 3, "2..3"],
    "alpha": [0.0, -0.0, 1, 1.0, 2.5],
    "type": list(KINDS),
    "flag": [True, False, 1],
    "category": ["quick", "nightly"],
}


def random_value(rng, choices, depth=0):
    if rng.random() < (0.45 if depth == 0 else 0.1):
        return [random_value(rng, choices, depth + 1) for _ in range(rng.randint(1, 3))]
    return rng.choice(choices)


def random_mapping(rng, values, dict_lists, keys, lists=True):
    """Some keys with values, lists or ranges, and perhaps dictionary lists that bring more."""
    mapping = {}
    for key in rng.sample(sorted(values), rng.randint(min(1, keys), keys)):
        mapping[key] = random_value(rng, values[key]) if lists else rng.choice(values[key])
    for place, name in enumerate(dict_lists):
        if lists and rng.random() < 0.35:
            mapping[name] = random_items(rng, values, dict_lists[place + 1 :])
    return mapping


def random_items(rng, values, dict_lists):
    count = rng.randint(1, 3)
    items = [random_mapping(rng, values, dict_lists, 2, rng.random() < 0.3) for _ in range(count)]
    return items[0] if rng.random() < 0.15 else items


def random_test(rng, values, dict_lists, functions):
    test = random_mapping(rng, values, dict_lists, min(4, len(values)), rng.random() < 0.85)
    test["name"] = rng.choice("ab")
    if rng.random() < 0.3:
        pairs = {name: random_items(rng, values, []) for name in rng.sample(functions, 2)}
        test["function"] = rng.choice([pairs, [dict([pair]) for pair in pairs.items()]])
    else:
        test["function"] = random_value(rng, functions)
    return test


def random_suite(rng):
    tests = [
        random_test(rng, VALUES, ["arguments", "sizes"], ["f", "g", "fg"]) for _ in range(rng.randint(1, 4))
    ]
    bugs = [
        {"function": rng.choice(["f", "f*", "*"]), "N": rng.choice([0, 1, 2])}
        | rng.choice([{}, {"known_bug_platforms": "b, a"}, {"type": "half"}])
        for _ in range(rng.choice([0, 0, 1, 3]))
    ]
    return HEAD + yaml.safe_dump({"Known bugs": bugs, "Tests": tests}, default_flow_style=None, width=200)


def cases_of(case, dict_lists):
    """The first step that applies, and then each result in the same way."""
    for entry in dict_lists:
        if isinstance(entry, dict):
            ((key, target),) = entry.items()
            if isinstance(case.get(key), dict):
                return [
                    each
                    for name in sorted(case[key])
                    for each in cases_of(case | {key: name, target: case[key][name]}, dict_lists)
                ]
        elif isinstance(case.get(entry), list | dict):
            rest = {key: value for key, value in case.items() if key != entry}
            items = case[entry] if isinstance(case[entry], list) else [case[entry]]
            return [each for item in items for each in cases_of(rest | item, dict_lists)]
    for key in sorted(case):
        values = case[key]
        if isinstance(values, str) and re.fullmatch(r"-?\d+\.\.-?\d+(\.\.-?\d+)?", values):
            first, last, step = map(int, [*values.split(".."), 1][:3])
            values = list(range(first, last + (1 if step > 0 else -1), step))
        if isinstance(values, list):
            return [each for value in values for each in cases_of(case | {key: value}, dict_lists)]
    return [case]


def record_of(case, bugs):
    from fnmatch import fnmatchcase

    platforms = ""
    for bug in bugs:
        keys = bug.keys() - {"function", "known_bug_platforms"}
        if fnmatchcase(case["function"], bug["function"]) and all(case[key] == bug[key] for key in keys):
            platforms = " ".join(sorted(bug.get("known_bug_platforms", "").replace(",", " ").split()))
            case = case if platforms else case | {"category": "known_bug"}
            break
    texts = [case["function"], case["name"], case["category"], platforms, case["trans"]]
    numbers = [case["M"], case["N"], case["K"], case["alpha"], KINDS[case["type"]], case["flag"]]
    return RECORD.pack(*(text.encode() for text in texts), *numbers)


def records_by_test(text):
    """For each test of a suite that starts with `HEAD`, its records with their duplicates."""
    suite = yaml.load(text, yaml.CSafeLoader)
    lists, bugs = suite["Dictionary lists to expand"], suite.get("Known bugs", [])
    return [
        [record_of(case, bugs) for case in cases_of(suite["Defaults"] | test, lists)]
        for test in suite["Tests"]
    ]


def expected_records(text):
    return list(dict.fromkeys(record for records in records_by_test(text) for record in records))


def raw_records(records):
    data = b"".join(map(bytes, records.chunks()))[len(records.preamble()) :]
    size = records.layout.size
    return [data[start : start + size] for start in range(0, len(data), size)]
