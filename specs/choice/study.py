"""Neural normalisation (A. Brandenburger): five properties of the choice rule in choice.toml."""

from itertools import permutations, product

import numpy as np
from netspec.examples.reporting import Study, diagnosis
from scipy.optimize import minimize
from scipy.special import entr

from renderer.plots import Series, xy

study = Study(__file__, __doc__)
net = study.load("choice")
study.figure("choice", net.diagram())
rng = np.random.default_rng(0)

OPTIONS = np.array(["tea", "coffee", "juice", "water"])
SETS = np.array([row for row in product((0, 1), repeat=4) if sum(row) > 1])  # [set, option]


def offers(sets):
    return dict(zip(OPTIONS, sets.T, strict=True))


def rho(net):
    """The network's probabilities, as [set, option]."""
    answer = net.predict(offers(SETS))
    return np.column_stack([answer[f"choice[{name}]"] for name in OPTIONS])


def parameters(net):
    return np.array([net.parameters[f"v[{name}]"] for name in OPTIONS]), net.parameters["w"]


# The theory's side of each comparison is worked out here, without the network.
v, w = parameters(net)


def factor(sets, w=w):
    return 1 + w * sets @ v


def simulate(sets):
    """Each set's choice: the largest v / F + Gumbel noise."""
    utility = v / factor(sets)[:, None] + rng.gumbel(size=sets.shape)
    return np.where(sets, utility, -np.inf).argmax(axis=1)


def optimum(offered):
    """The probabilities that maximise expected value less F * (H_max - H)."""
    n, f = offered.sum(), factor(offered)
    best = minimize(
        lambda p: f * (np.log(n) - entr(p).sum()) - p @ v[offered == 1],
        np.full(n, 1 / n),
        bounds=[(1e-9, 1)] * n,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-14,
    )
    return best.x


# 1 and 2. Noisy choices, and the entropy problem, both give the network's probabilities.
DRAWS = 20_000 if study.quick else 200_000
shares = np.array([np.bincount(simulate(np.tile(s, (DRAWS, 1))), minlength=4) / DRAWS for s in SETS])
gaps = {
    f"{DRAWS:,} Gumbel choices from each set": abs(shares - rho(net)).max(),
    "the numeric optimum of the entropy problem": abs(
        np.concatenate([optimum(s) for s in SETS]) - rho(net)[SETS == 1]
    ).max(),
}
study.table("agreement", [{"against": name, "largest gap": gap} for name, gap in gaps.items()])

# 3. The odds of tea to coffee depend on the set, but not once they are raised to the power F.
odds = {name: rho(study.load("choice", variant=name)) for name in (None, "luce")}
rows = []
for at in np.flatnonzero(SETS[:, 0] & SETS[:, 1]):
    own, luce = (p[at, 0] / p[at, 1] for p in odds.values())
    f = factor(SETS[at])
    rows.append(
        {
            "set": ", ".join(OPTIONS[SETS[at] == 1]),
            "F": f,
            "odds": own,
            "odds^F": own**f,
            "odds, constant F": luce,
        }
    )
study.table("iia", rows)


# 4. Regularity: offering more should never make an option likelier.
def violations(net):
    p = rho(net)
    return [
        {
            "option": OPTIONS[x],
            "set": ", ".join(OPTIONS[SETS[a] == 1]),
            "added": OPTIONS[SETS[b] > SETS[a]][0],
            "before": p[a, x],
            "after": p[b, x],
        }
        for a, b in permutations(range(len(SETS)), 2)
        if abs(SETS[b] - SETS[a]).sum() == (SETS[b] - SETS[a]).sum() == 1
        for x in np.flatnonzero(SETS[a] & (p[b] > p[a]))
    ]


found = {each: violations(net.overlay({"parameters.w": each})) for each in (0, 0.1, 1)}
study.table("regularity", [{"w": each, "violations": len(rows)} for each, rows in found.items()])
study.table(
    "violations", sorted(found[0.1], key=lambda row: row["before"] - row["after"])[:3], percent="before|after"
)

# 5. From simulated choices alone, and a start that knows nothing, training finds v and w again.
blank = net.overlay({"train.restarts": 1, "parameters.v": [1, 1, 1, 1], "parameters.w": 0.5})
NAMES = [*OPTIONS, "w"]
rows = [{"choices": "true", **dict(zip(NAMES, [*v, w], strict=True)), "χ²": "", "diagnosis": ""}]
for count in (20_000,) if study.quick else (2_000, 20_000, 200_000):
    sets = rng.choice(SETS, count)
    choices = {**offers(sets), "chosen": OPTIONS[simulate(sets)]}
    fit = blank.train(choices)
    values, pool = parameters(fit.network)
    # The likelihood ratio against the true numbers says whether the misses are only sampling error.
    ratio = 2 * count * (net.gradient(choices)[0] - fit.network.gradient(choices)[0])
    found = dict(zip(NAMES, [*values, pool], strict=True))
    rows.append({"choices": count, **found, "χ²": round(ratio, 1), "diagnosis": diagnosis(fit)})
    errors = {name: f"±{fit.standard_errors[name if name == 'w' else f'v[{name}]']:.2g}" for name in NAMES}
    rows.append({"choices": "", **errors, "χ²": "", "diagnosis": ""})
study.table("recovery", rows)

lines = [
    Series([0, 1], [0, 1]),
    Series(rho(net)[SETS == 1], shares[SETS == 1], "an option in a set", "points"),
]
study.figure("gumbel", xy(lines, xlabel="the network's probability", ylabel="share of simulated choices"))
