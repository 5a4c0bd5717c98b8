"""Rates in the long run, against Storm's long-run averages."""

import random

import pytest

import markovgames as mg

stormpy = pytest.importorskip("stormpy")


def random_model(folder, seed, actions):
    """Twelve states, whose last two runs of four are closed and so have rates of their own."""
    rng, lines = random.Random(seed), ["mdp" if actions > 1 else "dtmc"]
    for state in range(12):
        others = [j for j in range(12) if j != state and (state < 4 or j // 4 == state // 4)]
        for action in range(actions):
            row = f"{state} {action}" if actions > 1 else state
            ahead = sorted(zip(rng.sample(others, 2), (0.25, 0.75)))
            lines += [f"{row} {j} {chance}" for j, chance in ahead]
    files = {
        "m.tra": "\n".join(lines),
        "m.lab": "#DECLARATION\ninit\n#END\n0 init",
        "m.gold.state.rew": "\n".join(f"{state} {rng.randint(1, 9)}" for state in range(12)),
    }
    for name, text in files.items():
        (folder / name).write_text(text + "\n")
    tra, lab, rew = (folder / name for name in files)
    return mg.read(tra), stormpy.build_model_from_explicit(tra, lab, state_rewards=rew)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("aim", ["", "max", "min"])
def test_every_state_has_storms_rate(tmp_path, aim, seed):
    chain, model = random_model(tmp_path, seed, 2 if aim else 1)
    theirs = stormpy.model_checking(model, stormpy.parse_properties(f"R{aim}=? [LRA]")[0])
    if aim:
        ours = mg.optimal_play(chain, long_run=True, **{f"{aim}imize": "gold"})
    else:
        ours = mg.long_run_reward(chain, reward="gold")
    expected = [float(theirs[k]) for k in range(12)]
    assert [ours[k] for k in range(12)] == pytest.approx(expected, rel=1e-4)
