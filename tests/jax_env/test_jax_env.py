import pickle
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from jax import numpy as jnp
from pgx.experimental import act_randomly, auto_reset

import dackel_env
from dackel_env import Action, Batch, DackelError, IllegalActionError, Options, features, view
from dackel_env._xla import call
from dackel_env._xla.frame import version_in
from dackel_env.jax import Env
from playing import eager_to_pass, run

KEY = jax.random.key(7)
HEADER = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text("utf-8")
VARIANTS = {
    "printed": {},
    "glimpse": {"num_players": 2, "glimpse": True, "memory": ["hazy", "sharp"], "max_look": 8},
    "truncated": {"num_players": 4, "max_rounds": 2, "reward": "shaped", "looks": (2, 3)},
    "crowded": {"num_players": 5, "specials": (9, 9, 9), "goal": 12, "reward": "shaped"},
    "faces": {"animals": 3, "hand_size": 4, "dice": 2, "dice_faces": [[0], [1, 2, 2]]},
    "preset": {"preset": "memory-hard"},
}


@pytest.fixture
def x64(request):
    jax.config.update("jax_enable_x64", request.param)
    yield
    jax.config.update("jax_enable_x64", False)


@pytest.fixture
def path(request, monkeypatch):
    """With "host", the direct call is left to another platform, so the CPU acts as a GPU would."""
    choose, step_on_host, calls = jax.lax.platform_dependent, call._step_on_host, []

    def as_another_platform(*inputs, cpu, default):
        return choose(*inputs, tpu=cpu, default=default)

    def counted(*inputs):
        calls.append(1)
        return step_on_host(*inputs)

    monkeypatch.setattr(call, "_step_on_host", counted)
    if request.param == "host":
        monkeypatch.setattr(jax.lax, "platform_dependent", as_another_platform)
        jax.clear_caches()
        request.addfinalizer(jax.clear_caches)
    yield
    assert bool(calls) == (request.param == "host")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def assert_same(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


def seeds_of(halves):
    halves = np.asarray(halves, np.uint64)
    return halves[..., 0] << np.uint64(32) | halves[..., 1]


def played_by_batch(options, autoreset, seeds, steps):
    """Play at random. Return the actions, and what the batch showed after each of them."""
    batch, rng = Batch(len(seeds), options, autoreset=autoreset), np.random.default_rng(0)
    step, actions, shown = batch.reset(seeds=seeds), [], []
    while len(actions) < steps and step.action_mask.any():
        actions.append(eager_to_pass(step.action_mask, rng))
        step = batch.step(actions[-1])
        views = np.stack([batch.observe(seat) for seat in range(options.num_players)], axis=1)
        shown.append(vars(step) | {"views": views, "table": batch.state()})
    names = [name for name in shown[0] if not name.startswith("_")]
    return np.array(actions), {name: np.array([each[name] for each in shown]) for name in names}


def check_against_batch(keywords, autoreset, steps=400):
    env, keys = Env(**keywords, autoreset=autoreset), jax.random.split(KEY, (3, 8))
    seeds = seeds_of(jax.random.key_data(keys)).ravel()
    actions, expected = played_by_batch(env.options, autoreset, seeds, steps)

    def move(state, action):
        state = env.step(state, action)
        views = jax.vmap(env.observe, (None, 0))(state, jnp.arange(env.num_players))
        return state, (state, views, env.table(state))

    def play(key, actions):
        return jax.lax.scan(move, env.init(key), actions)[1]

    played = jax.jit(jax.vmap(jax.vmap(play)))(keys, actions.T.reshape(3, 8, -1))
    states, views, tables = jax.tree.map(
        lambda array: np.asarray(array).reshape(24, *array.shape[2:]).swapaxes(0, 1), played
    )
    is_on = expected["seat"] >= 0
    assert_same(states.current_player[is_on], expected["seat"][is_on])
    assert_same(states.observation[is_on], expected["observation"][is_on])
    assert_same(states.legal_action_mask, expected["action_mask"] | ~is_on[..., None])
    assert_same(states.rewards, expected["rewards"].astype(np.float32))
    assert_same(seeds_of(states.game_seed), expected["game_seed"])
    assert_same((views, tables), (expected["views"], expected["table"]))
    for flag in ("terminated", "truncated"):
        # `Batch` flags a game's last step alone, while a finished state keeps its flag.
        flags = expected[flag] if autoreset else expected[flag].cumsum(0) > 0
        assert_same(getattr(states, flag), flags)
    assert (expected["terminated"] | expected["truncated"]).any()
    assert {name: str(field.dtype) for name, field in vars(states).items()} == {
        "current_player": "int32",
        "observation": "int8",
        "legal_action_mask": "bool",
        "rewards": "float32",
        "terminated": "bool",
        "truncated": "bool",
        "game_seed": "uint32",
        "_step_count": "int32",
        "_game": "int8",
    }


def test_the_variants_set_every_option():
    assert {name for keywords in VARIANTS.values() for name in keywords} == {*Options.model_fields}


@pytest.mark.parametrize("autoreset", [slow(False), True])
@pytest.mark.parametrize(
    "variant", [slow(name) if name != "crowded" else name for name in VARIANTS]
)
def test_it_plays_the_games_of_batch(variant, autoreset):
    check_against_batch(VARIANTS[variant], autoreset)


@pytest.mark.parametrize(
    ("autoreset", "x64", "path"),
    [slow(True, True, "direct"), slow(True, False, "host"), (False, True, "host")],
    indirect=["x64", "path"],
)
def test_so_it_does_in_64_bit_mode_and_through_the_host(autoreset, x64, path):
    check_against_batch(VARIANTS["truncated"], autoreset, steps=60)


def test_a_key_deals_the_game_of_its_seed():
    env, aec = Env(), dackel_env.env()
    aec.reset(seed=7)
    state = env.init(KEY)
    assert_same(env.table(state), aec.state())
    assert_same(state.observation, aec.last()[0]["observation"])
    assert_same(env.init(state.game_seed), state)
    assert_same(env.init(jax.random.PRNGKey(7)), state)
    longer = jax.vmap(env.init)(jax.random.split(jax.random.key(7, impl="rbg")))
    assert len(set(seeds_of(longer.game_seed))) == 2


@pytest.mark.parametrize("path", ["direct", slow("host")], indirect=True)
def test_a_search_can_branch_from_an_old_state(path):
    env = Env(looks=(2, 2))
    root = env.init(KEY)
    kept = jax.tree.map(np.array, root)
    children = jax.vmap(env.step, (None, 0))(root, jnp.arange(23))
    assert_same(root, kept)
    assert_same(children.terminated, ~root.legal_action_mask)
    for action in np.flatnonzero(root.legal_action_mask):
        child = jax.tree.map(lambda field, action=action: field[action], children)
        assert_same(env.step(root, action), child)
        assert_same(env.step(kept, action, KEY), child)


@pytest.mark.parametrize("x64", [True], indirect=True)
@pytest.mark.parametrize("action", [Action.PASS, -1, -2, 23, 32 + 21, 2**32 + 21, -(2**63)])
def test_an_illegal_action_loses_and_the_finished_game_stays(action, x64):
    env = Env()
    start = env.init(KEY)
    lost = env.step(start, action)
    assert_same(lost.rewards, np.where(np.arange(3) == start.current_player, -1, 0.5))
    assert (lost.terminated, lost.truncated, lost.legal_action_mask.all()) == (True, False, True)
    assert_same(env.step(lost, Action.LOOK), lost.replace(rewards=jnp.zeros(3)))


def test_a_forfeit_pays_the_same_in_all_with_shaped_rewards():
    env, rng = Env(num_players=2, reward="shaped"), np.random.default_rng(0)
    state, paid = env.init(KEY), np.zeros(2)
    while not paid.any():
        state = env.step(state, int(eager_to_pass(np.asarray(state.legal_action_mask), rng)))
        paid += state.rewards
    loser, lost = int(state.current_player), env.step(state, Action.JOKER)
    assert not state.terminated
    assert (paid + lost.rewards).tolist() == pytest.approx([1, -1] if loser else [-1, 1])


def test_a_wrapper_can_end_a_game_by_its_flag():
    env = Env()
    stopped = env.init(KEY).replace(truncated=jnp.array(True))
    assert_same(env.step(stopped, Action.LOOK), stopped)


@pytest.mark.slow
def test_the_wrappers_of_pgx_run_on_it_and_autoreset_does_the_same():
    plain, restarting = Env(preset="small"), Env(preset="small", autoreset=True)

    def move(state, key):
        action = act_randomly(key, state.legal_action_mask[None])[0]
        ours = restarting.step(state, action)
        # The wrapper draws the next game's seed from its key, so it is given ours instead.
        same_deal = auto_reset(plain.step, lambda _: plain.init(ours.game_seed))(state, action, key)
        return auto_reset(plain.step, plain.init)(state, action, key), (ours, same_deal)

    def play(key):
        return jax.lax.scan(move, plain.init(key), jax.random.split(key, 50))[1]

    ours, theirs = jax.jit(jax.vmap(play))(jax.random.split(KEY, 8))
    assert_same(ours, theirs)
    assert ours.terminated.sum() > 40
    assert (ours.rewards.sum(-1) == 0).all()


@pytest.mark.parametrize("path", ["direct", slow("host")], indirect=True)
def test_states_of_zeros_and_of_random_bytes_count_as_finished(path):
    env, rng = Env(), np.random.default_rng(0)
    zeros = jax.tree.map(lambda field: np.zeros((500, *field.shape), field.dtype), env.init(KEY))
    noise = zeros.replace(_game=rng.integers(-128, 128, zeros._game.shape, np.int8))
    for states in (zeros, noise):
        after = jax.vmap(env.step)(states, rng.integers(-5, 30, 500))
        assert after.terminated.all()
        assert not after.rewards.any()
        assert not jax.vmap(env.observe)(states, rng.integers(0, 3, 500)).any()


def test_a_traced_seat_that_is_not_at_the_table_sees_nothing():
    env = Env()
    views = jax.vmap(env.observe, (None, 0))(env.init(KEY), jnp.array([-1, 0, 2, 3, 256]))
    assert views.any(axis=1).tolist() == [False, True, True, False, False]


def test_an_empty_batch_stays_empty():
    env = Env()
    states = jax.vmap(env.init)(jax.random.split(KEY, 0))
    assert jax.vmap(env.step)(states, jnp.zeros(0, int)).observation.shape == (0, 330)


def test_a_gradient_passes_by_the_steps():
    env = Env(autoreset=True)

    def loss(weights):
        def move(state, _):
            logits = features(state.observation) @ weights
            action = jnp.where(state.legal_action_mask, logits, -jnp.inf).argmax()
            return env.step(state, action), logits[action]

        return jax.lax.scan(move, env.init(KEY), length=5)[1].sum()

    assert jax.grad(loss)(jnp.zeros((330, 23))).any()


def test_an_environment_and_a_state_can_be_pickled():
    env = Env(num_players=2)
    state = env.init(KEY)
    twin, same = pickle.loads(pickle.dumps((env, state)))
    assert_same(twin.step(same, Action.LOOK), env.step(state, Action.LOOK))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda env, state: env.init(7), "takes a key such as"),
        (lambda env, state: env.init(jax.random.split(KEY)), r"not \(2,\) keys; use jax.vmap"),
        (lambda env, state: env.step(jax.tree.map(lambda x: x[None], state), 0), "use jax.vmap"),
        (lambda env, state: env.step(state.replace(_game=state._game[:9]), 0), r"shape \(9,\)"),
        (lambda env, state: env.step(jax.tree.map(jnp.float32, state), 0), "has become float32"),
        (lambda env, state: env.step(KEY, state), "expected a State"),
        (lambda env, state: env.observe(state, 3), "seat must be a whole number from 0 to 2"),
        (lambda env, state: Env(num_players=2).step(state, 0), "has 3 seats, but this Env has 2"),
        (lambda env, state: Env(autoreset="no"), "autoreset must be True or False"),
    ],
)
def test_misuse_is_refused_by_name(misuse, message):
    env = Env()
    with pytest.raises(DackelError, match=message):
        misuse(env, env.init(KEY))


@pytest.mark.parametrize("action", [21.0, True, np.array([21]), None, "look"], ids=repr)
def test_an_action_must_be_one_integer(action):
    env = Env()
    with pytest.raises(IllegalActionError, match="must be one integer"):
        env.step(env.init(KEY), action)


@pytest.mark.parametrize(
    ("known", "changed"),
    [
        ("#define XLA_FFI_API_MAJOR 0", "#define XLA_FFI_API_MAJOR 1"),
        ("XLA_FFI_Args args;", "void* stream; XLA_FFI_Args args;"),
        ("void** args;", "void** args; int64_t more;"),
        ("int64_t rank;", ""),
        ("struct XLA_FFI_CallFrame {", "struct XLA_FFI_Frame {"),
    ],
)
def test_an_unknown_call_frame_is_refused_by_name(known, changed, tmp_path, monkeypatch, request):
    header = tmp_path / "xla/ffi/api/c_api.h"
    header.parent.mkdir(parents=True)
    header.write_text(HEADER.replace(known, changed), "utf-8")
    monkeypatch.setattr(jax.ffi, "include_dir", lambda: str(tmp_path))
    call.interface_version.cache_clear()
    request.addfinalizer(call.interface_version.cache_clear)
    with pytest.raises(DackelError, match=f"JAX {jax.__version__} .* call frame"):
        Env()


def test_a_member_at_the_end_of_the_frame_moves_nothing_and_is_accepted():
    longer = HEADER.replace("int64_t* dims;", "int64_t* dims; int64_t more;")
    assert longer != HEADER
    assert version_in(longer) == version_in(HEADER) == call.interface_version()


@pytest.mark.parametrize("kind", ["observation", "state"])
def test_features_and_view_work_under_jit(kind):
    batch, rng = Batch(6), np.random.default_rng(0)
    step = batch.reset(0)
    for _ in range(40):
        step = batch.step(eager_to_pass(step.action_mask, rng))
    array = (step.observation if kind == "observation" else batch.state()).reshape(2, 3, -1)
    fields = view(array)
    assert_same(jax.jit(view)(array), {name: fields[name] for name in fields.dtype.names})
    scaled = jax.jit(features)(array)
    assert scaled.dtype == np.float32
    np.testing.assert_allclose(scaled, features(array), rtol=2e-7)
    highest = dackel_env.env().state_space.high
    assert jax.jit(features)(highest).max() == 1


def test_functions_that_need_numpy_take_an_observation_from_jax():
    state = Env(looks=(1, 1)).init(KEY)
    seen, mask = state.observation, state.legal_action_mask
    assert_same(dackel_env.beliefs(seen), dackel_env.beliefs(np.asarray(seen)))
    assert "lay" in dackel_env.describe(seen, mask)
    assert_same(Batch.sample(seen, 1, looks=(1, 1)).observe(0)[0], seen)


@pytest.mark.slow
def test_the_package_imports_without_jax_and_names_the_extra():
    program = (
        "import sys; sys.modules['jax'] = None; import dackel_env; print(1); import dackel_env.jax"
    )
    result = run(sys.executable, "-c", program)
    assert result.stdout == "1\n"
    assert 'needs the extra "jax"' in result.stderr
