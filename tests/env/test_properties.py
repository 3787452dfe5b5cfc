"""What holds for any options and any play."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import dackel_env
from dackel_env import Action, Batch, view
from playing import eager_to_pass

percent = st.integers(0, 100)
profiles = st.sampled_from(["perfect", "sharp", "average", "hazy"]) | st.fixed_dictionaries(
    dict.fromkeys(("hand", "focus", "glance", "slip"), percent)
)
printed_dice = st.permutations(range(9)).map(lambda animals: animals[:6])
seeds = st.integers(0, 2**64 - 1)


@st.composite
def material(draw):
    if draw(st.booleans()):
        return {"dice_faces": draw(st.lists(printed_dice, min_size=3, max_size=3)) * 5}
    animals, dice = draw(st.integers(2, 9)), draw(st.integers(1, 14))
    die = st.lists(st.integers(0, animals - 1), min_size=1, max_size=9)
    return {
        "animals": animals,
        "hand_size": draw(st.integers(1, 10)),
        "dice": dice,
        "dice_faces": draw(st.none() | st.lists(die, min_size=dice, max_size=dice)),
    }


@st.composite
def options(draw):
    seats, max_look = draw(st.integers(2, 5)), draw(st.integers(1, 8))
    ticks = st.integers(1, max_look)
    return {
        "num_players": seats,
        "memory": draw(profiles | st.lists(profiles, min_size=seats, max_size=seats)),
        "looks": draw(st.none() | st.tuples(ticks, ticks)),
        "max_look": max_look,
        "glimpse": draw(st.booleans()),
        "goal": draw(st.integers(0, 17)),
        "specials": draw(st.tuples(*[st.integers(0, 9)] * 3)),
        **draw(material()),
        "max_rounds": draw(st.integers(1, 12)),
        "reward": draw(st.sampled_from(["win", "shaped"])),
    }


@settings(max_examples=40)
@given(options(), seeds)
def test_material_is_conserved_and_everything_stays_in_bounds(options, seed):
    batch, rng = Batch(8, **options), np.random.default_rng(seed)
    high = dackel_env.env().observation_space("player_0")["observation"].high
    step, seats = batch.reset(seed), options["num_players"]
    for _ in range(120):
        assert step.action_mask.any(1).all()
        assert ((step.observation >= 0) & (step.observation <= high)).all()
        assert np.abs(step.rewards.sum(1)).max() < 1e-9
        state, animals = view(batch.state()), np.arange(9)
        in_pile = np.arange(18) >= state["drawn"][..., None]
        in_pile &= np.arange(18) < 2 * batch.options.animals
        piles = (in_pile[..., None] & (state["pile"][..., None] == animals)).sum(2)
        mine = state["snake_seat"][:, None] == np.arange(1, 6)[:, None]
        snake = (mine[..., None] & (state["snake_animal"][:, None, :, None] == animals + 1)).sum(2)
        assert np.array_equal((piles + snake + state["hand"])[:, :seats], state["owned"][:, :seats])
        assert np.array_equal(state["owned"].sum(-1), state["cards_left"])
        not_held = np.arange(27) < sum(options["specials"]) - state["special_count"].sum(1)[:, None]
        specials = (not_held[..., None] & (state["special_pile"][..., None] == np.arange(3))).sum(1)
        assert (specials + state["specials"].sum(1) == options["specials"]).all()
        step = batch.step(eager_to_pass(step.action_mask, rng))


@settings(max_examples=40)
@given(options(), seeds)
def test_a_batch_and_the_aec_environment_play_the_same_game(options, seed):
    batch, env, rng = Batch(3, **options), dackel_env.env(**options), np.random.default_rng(seed)
    step = batch.reset(seed)
    env.reset(seed=step.game_seed[2])
    while not (step.terminated[2] or step.truncated[2]):
        assert env.agent_selection == f"player_{step.seat[2]}"
        assert np.array_equal(env.last()[0]["observation"], step.observation[2])
        assert np.array_equal(env.last()[0]["action_mask"], step.action_mask[2])
        actions = eager_to_pass(step.action_mask, rng)
        step = batch.step(actions)
        env.step(actions[2])
        assert list(env.rewards.values()) == step.rewards[2].tolist()
    final = [env.observe(agent)["observation"] for agent in env.agents]
    assert np.array_equal(final, step.final_observation[2])
    assert env.truncations["player_0"] == step.truncated[2]


@settings(max_examples=30)
@given(options(), seeds)
def test_glimpses_add_up_to_the_recall_of_the_same_game(options, seed):
    plain, glimpsing = (dackel_env.env(**options | {"glimpse": mode}) for mode in (False, True))
    plain.reset(seed=seed)
    glimpsing.reset(seed=seed)
    rng, tallies = np.random.default_rng(seed), {agent: np.zeros(9, int) for agent in plain.agents}
    while view(plain.state())["phase"] != 4:
        agent, shown = glimpsing.agent_selection, glimpsing.last()[0]
        fields, action = view(shown["observation"]), eager_to_pass(shown["action_mask"], rng)
        if fields["phase"] == 1:
            tallies[agent] = tallies[agent] * (fields["dice_ticks"] > 1) + fields["dice_recalled"]
        elif fields["phase"] > 1:
            assert not fields["dice_recalled"].any()
            fields["dice_recalled"], fields["glimpse"] = tallies[agent], 0
            assert np.array_equal(shown["observation"], plain.observe(agent)["observation"])
        glimpsing.step(action)
        if action < Action.LOOK or shown["action_mask"].sum() > 1:
            plain.step(action)
    assert glimpsing.rewards == plain.rewards


@settings(max_examples=25)
@given(options(), seeds)
def test_a_sampled_game_gives_back_its_observation_and_can_be_played(options, seed):
    batch, rng = Batch(6, autoreset=False, **options), np.random.default_rng(seed)
    step, views = batch.reset(seed), []
    while (step.seat >= 0).any():
        step = batch.step(eager_to_pass(step.action_mask, rng))
        views.append(batch.observe(int(rng.integers(options["num_players"]))))
    views = rng.permutation(np.concatenate(views))[:200]
    sampled = Batch.sample(views, 2, seed, autoreset=True, **options)
    assert np.array_equal(sampled.observe(0), views.repeat(2, 0))
    for _ in range(30):
        running = sampled.current.seat >= 0
        assert sampled.current.action_mask[running].any(1).all()
        sampled.step(eager_to_pass(sampled.current.action_mask, rng))
        assert sampled.state().min() >= 0
