"""Draw docs/images/search.png: how well `search` plays with each budget. It takes a few minutes."""

from pathlib import Path

from matplotlib.figure import Figure

from batman_env import Rules
from batman_env.evaluation import evaluate

BUDGETS = (2, 8, 32, 128, 512, 2048, 8192)
GAMES = 3000


def main() -> None:
    figure = Figure(figsize=(6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    rates, errors = [], []
    for budget in BUDGETS:
        result = evaluate(f"search:{budget}", "greedy", Rules(2), GAMES, seed=0)
        rate, low, high = (100 * share for share in (result.win_rate, *result.interval))
        print(f"search:{budget}: {rate:.1f}% ({low:.1f} to {high:.1f})", flush=True)
        rates.append(rate)
        errors.append((rate - low, high - rate))
    axes.errorbar(BUDGETS, rates, list(zip(*errors, strict=True)), marker="o", label="search")
    for name, style in (("detective", "--"), ("greedy", ":")):
        rate = 100 * evaluate(name, "greedy", Rules(2), GAMES, seed=0).win_rate
        axes.axhline(rate, color="grey", linestyle=style, label=f"{name}, on the same games")
    axes.set(xscale="log", xlabel="Simulations a decision", ylabel="Win rate, %", ylim=(0, None))
    axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
    axes.minorticks_off()
    axes.set_title(f"Against greedy, two players: {GAMES:,} games a point, 95% intervals", size=10)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "search.png", dpi=120)


if __name__ == "__main__":
    main()
