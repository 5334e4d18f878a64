"""The price of a European call, from simulated paths, beside Black and Scholes's formula."""

import math
from collections import namedtuple
from statistics import NormalDist

import numba_rt as rt

Option = namedtuple("Option", "price strike rate volatility years")
STEPS = 16


@rt.kernel
def simulate(item, seed, option, payoffs):
    path, step = item.get_id(0), option.years / STEPS
    drift = (option.rate - option.volatility**2 / 2) * step
    growth = 0.0
    for draw in range(STEPS):
        growth += drift + option.volatility * math.sqrt(step) * rt.random_normal32(seed, path, draw)
    payoff = max(option.price * math.exp(growth) - option.strike, 0)
    payoffs[path] = payoff * math.exp(-option.rate * option.years)


def exact_price(price, strike, rate, volatility, years):
    spread, cdf = volatility * math.sqrt(years), NormalDist().cdf
    d1 = (math.log(price / strike) + rate * years) / spread + spread / 2
    return price * cdf(d1) - strike * math.exp(-rate * years) * cdf(d1 - spread)


if __name__ == "__main__":
    option, payoffs = Option(100.0, 105.0, 0.03, 0.2, 1.0), rt.empty(500_000, "float32")
    simulate[len(payoffs)](2024, option, payoffs)
    samples = payoffs.to_numpy().astype(float)
    error = samples.std() / math.sqrt(len(samples))
    assert abs(samples.mean() - exact_price(*option)) < 4 * error
    print(
        f"{samples.mean():.3f} +- {error:.3f} on {payoffs.device}; "
        f"exactly {exact_price(*option):.3f}"
    )
