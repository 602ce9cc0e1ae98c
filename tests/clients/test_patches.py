import random

import pytest

from claude_memory.clients import patches


@pytest.mark.parametrize("seed", range(20))
def test_a_patch_gives_each_file_and_what_it_adds(seed):
    chance, parts, expected = random.Random(seed), [], []
    for number in range(chance.randint(1, 4)):
        path, text = f"a dir/f{number}.py", chance.choice(["x = 1", "*** Add File: no", "@@ y", "+ z", ""])
        body, edit = chance.choice(
            [
                (f"*** Add File: {path}\n+{text}\n", (path, f"{text}\n", None)),
                (
                    f"*** Update File: {path}\n@@ def f\n keep\n-old\n+{text}\n",
                    (path, f"keep\n{text}\n", "keep\nold\n"),
                ),
                (f"*** Delete File: {path}\n", (path, "", "")),
            ]
        )
        parts.append(body)
        expected.append(edit)
    patch = f"*** Begin Patch\n{''.join(parts)}*** End Patch\n".replace("\n", chance.choice(["\n", "\r\n"]))
    assert [edit[:3] for edit in patches.parse_patch_edits(patch)] == expected
