import itertools
import random

from claude_memory.text import conflicts, stances


def test_the_index_finds_what_comparing_all_pairs_does():
    chance = random.Random(1)
    words = (
        "never not before after enable disable tabs spaces cache queue deploy log lint tag build merge 2 4 sign".split()
    )
    parsed_stances = {str(number): stances.parse_stance(" ".join(chance.sample(words, 5))) for number in range(200)}
    expected = {
        (one, other)
        for one, other in itertools.combinations(parsed_stances, 2)
        if conflicts.are_clearly_opposed(parsed_stances[one], parsed_stances[other])
    }
    assert expected
    assert set(conflicts.find_opposed_pairs({key: held.pack() for key, held in parsed_stances.items()})) == expected
