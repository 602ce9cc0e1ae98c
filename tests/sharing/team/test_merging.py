import json

from hypothesis import given
from hypothesis import strategies as st

from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.team import merging

RULE = st.fixed_dictionaries(
    {"rule": st.sampled_from("AB")},
    optional={
        "x": st.integers(0, 1),
        "occurrences": st.integers(1, 3),
        "left_out": st.sampled_from(["cold", "overflow"]),
    },
)
VERSION = st.dictionaries(st.sampled_from("abcd"), RULE)


def rules_file(rules):
    return RulesFile("f", json.dumps({"rules": [{"id": key, **rule} for key, rule in rules.items()]}).encode())


@given(VERSION, VERSION, VERSION)
def test_merge_properties(base, ours, theirs):
    was, mine, other = map(rules_file, (base, ours, theirs))
    merged, mirrored = merging.merge_rules_files(was, mine, other), merging.merge_rules_files(was, other, mine)
    clashing = {conflict.id for conflict in merged.conflicts}
    assert clashing == {conflict.id for conflict in mirrored.conflicts}
    assert b"<<<<<<<" in merged.data if clashing else json.loads(merged.data) == json.loads(mirrored.data)
    result = RulesFile("f", merging.merge_rules_files(was, mine, other, "ours").data).rules
    for key in "abcd":
        for changed, same in ((mine, other), (other, mine)):
            if same.rules.get(key) == was.rules.get(key):
                assert result.get(key) == changed.rules.get(key)
                assert key not in clashing
        if key in base and (key not in ours or key not in theirs):
            assert key not in result or key in clashing
