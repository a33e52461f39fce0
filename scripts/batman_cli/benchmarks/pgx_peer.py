"""Pgx's games under random legal play, written for speed as its users would write them."""

from typing import Any

from batman_cli.benchmarks.figures import Work


def pgx_steps(game: str, size: int) -> Work:
    """Each call is one compiled step of `size` games, and waits for its observations and masks."""
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # On one core it only costs time.

    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(game)
    step_all = jax.vmap(auto_reset(env.step, env.init))

    def play(state: Any, key: Any) -> tuple[Any, Any]:
        key, for_actions, for_games = jax.random.split(key, 3)
        # One draw for each game is quicker than Pgx's `act_randomly`, with one for each action.
        so_far = state.legal_action_mask.cumsum(axis=1)
        drawn = jax.random.uniform(for_actions, (size,)) * so_far[:, -1]
        actions = (so_far <= drawn[:, None]).sum(axis=1)
        return step_all(state, actions, jax.random.split(for_games, size)), key

    compiled = jax.jit(play, donate_argnums=0)  # It reuses its arrays, as `copy=False` does.
    key, for_deals = jax.random.split(jax.random.key(0))
    state = jax.jit(jax.vmap(env.init))(jax.random.split(for_deals, size))

    def step() -> int:
        nonlocal state, key
        state, key = jax.block_until_ready(compiled(state, key))
        return size

    for _ in range(300):  # Past the opening, which all the games begin together.
        step()
    return step
