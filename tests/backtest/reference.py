"""The rules of docs/backtests.md as a plain loop, which shares no code with the simulation.

It knows the gross limit, halts, shut days, locked bars, delistings, interest and every cost but impact.
It leaves out margin calls and the user's volume cap.
"""

import math

from scipy.optimize import brentq


class Account:
    def __init__(self, tickers, costs):
        self.costs, self.cash, self.fills = costs, 10_000.0, []
        self.shares, self.price = dict.fromkeys(tickers, 0.0), dict.fromkeys(tickers, 0.0)
        self.supply = dict.fromkeys(tickers, 0.0)  # the shares that can still trade today

    def equity(self):
        return self.cash + sum(self.shares[ticker] * self.price[ticker] for ticker in self.shares)

    def terms(self, ticker, shares):
        tax = self.costs.buy_tax_bps if shares > 0 else self.costs.sell_tax_bps
        worse = math.copysign(self.costs.slippage_bps + self.costs.spread_bps / 2, shares) / 1e4
        price = self.price[ticker] * (1 + worse)
        return price, abs(shares) * price * (self.costs.fee_bps + tax) / 1e4

    def trade(self, number, ticker, shares, reason):
        if abs(shares) > 1e-7:
            price, fee = (self.price[ticker], 0) if reason == "delisted" else self.terms(ticker, shares)
            self.cash -= shares * price + fee
            self.shares[ticker] += shares
            self.supply[ticker] -= abs(shares)
            self.fills.append((number, ticker, reason, shares, price, fee))

    def rebalance(self, number, orders, waiting=()):
        """The `waiting` tickers may only shrink. An order stays open for what it still lacks."""

        def plan(equity):
            held = {ticker: shares * self.price[ticker] / equity for ticker, shares in self.shares.items()}
            wanted = {ticker: order["weight"] for ticker, order in orders.items()}
            shrunk = {ticker: _between(0, held[ticker], wanted[ticker]) for ticker in waiting}
            granted = _within_gross(held, wanted | shrunk)
            reach = {ticker: self.supply[ticker] * self.price[ticker] / equity for ticker in orders}
            final = _within_gross(
                held, {t: _between(held[t] - reach[t], held[t] + reach[t], granted[t]) for t in orders}
            )
            trades = {t: (final[t] - held[t]) * equity / self.price[t] for t in orders if final[t] != held[t]}
            return granted, final, trades

        def left_over(equity):
            trades = plan(equity)[2].items()
            paid = [(shares, self.price[ticker], *self.terms(ticker, shares)) for ticker, shares in trades]
            return self.equity() - sum(n * (price - quoted) + fee for n, quoted, price, fee in paid) - equity

        granted, final, trades = plan(brentq(left_over, 1, 2 * self.equity()))
        for ticker, order in orders.items():
            self.trade(number, ticker, trades.get(ticker, 0), order["reason"])
            order["weight"] = order["weight"] if ticker in waiting else granted[ticker]
            order["open"] = abs(final[ticker] - order["weight"]) > 1e-9


def play(bars, targets, costs, rate, is_session):
    """`bars[ticker][n]` is (open, high, low, close, dividend, volume) or None; `targets[n]` are due on day n.

    Gives the fills, and the equity at each session's close.
    """
    account, curve, live = Account(bars, costs), [], {}
    days = [number for number, _ in enumerate(targets) if is_session(number)]
    priced = {ticker: [number for number in days if rows[number]] for ticker, rows in bars.items()}
    unpaid = dict.fromkeys(bars, 0)

    def leave(ticker, reason):
        live[ticker] = _order(0, reason)

    def follow(order, ticker, price):
        if order["trail"] and order["side"] * account.shares[ticker] > 1e-7:
            order["floor"] = max(order["floor"], order["side"] * price - order["trail"])

    def open_orders(tickers):
        return {ticker: live[ticker] for ticker in tickers if ticker in live and live[ticker]["open"]}

    for number, rows in enumerate(zip(*bars.values(), strict=True)):
        owed = -sum(min(shares, 0) * account.price[ticker] for ticker, shares in account.shares.items())
        account.cash -= owed * costs.borrow_bps / 1e4 / 365
        live |= {target.ticker: _order(target.weight, "order", target) for target in targets[number]}
        quoted = {ticker: row for ticker, row in zip(bars, rows, strict=True) if row}
        unpaid |= {ticker: unpaid[ticker] + row[4] for ticker, row in quoted.items()}
        if number not in days:
            continue
        for ticker in quoted:
            account.cash += account.shares[ticker] * unpaid[ticker]
            unpaid[ticker] = 0
        today = {ticker: row for ticker, row in quoted.items() if row[5] > 0}
        account.supply = dict.fromkeys(bars, 0.0)
        stalled, waiting = set(open_orders(bars)) - set(today), set()
        for ticker, (first, high, low, *_, volume) in today.items():
            account.price[ticker], account.supply[ticker] = first, volume if high == low else math.inf
            if not (order := live.get(ticker)):
                continue
            if order["side"] * first <= order["floor"]:
                leave(ticker, "stop")
            elif order["side"] * first >= order["ceiling"]:
                leave(ticker, "target")
            elif order["bars"] == 0:
                leave(ticker, "horizon")
            elif order["open"] and not order["zone"][0] <= first <= order["zone"][1]:
                waiting.add(ticker)
        held_up = {ticker: dict(live[ticker]) for ticker in stalled}  # copies: these orders stay as they are
        account.rebalance(number, open_orders(today) | held_up, waiting | stalled)
        reached = {}
        for ticker, order in open_orders(waiting).items():
            (first, high, low, *_), (bottom, top) = today[ticker], order["zone"]
            if low <= top and high >= bottom:
                reached[ticker], account.price[ticker] = order, _between(bottom, top, first)
        account.rebalance(number, reached | held_up, stalled)
        for ticker, (first, high, low, close, *_) in today.items():
            if order := live.get(ticker):
                side = order["side"]
                worst, best = sorted([side * low, side * high])
                best = side * close if side * account.price[ticker] < side * first else best
                follow(order, ticker, account.price[ticker])
                if worst <= order["floor"] or best >= order["ceiling"]:
                    stopped = worst <= order["floor"]
                    account.price[ticker] = side * order["floor" if stopped else "ceiling"]
                    leave(ticker, "stop" if stopped else "target")
                    account.rebalance(number, {ticker: live[ticker]})
                follow(order, ticker, side * best)
                order["bars"] -= 1
        account.price |= {ticker: row[3] for ticker, row in quoted.items()}
        for ticker in bars:
            if sum(priced[ticker][-1] < each <= number for each in days) >= 5:
                account.trade(number, ticker, -account.shares[ticker], "delisted")
        account.cash *= (1 + rate) ** (1 / 252)
        curve.append(account.equity())
    return account.fills, curve


def _between(one, other, value):
    return sorted([one, other, value])[1]


def _within_gross(held, weights):
    """What the weights add to the holdings is scaled down alike, until all fits in the equity."""
    kept = held | {ticker: _between(0, held[ticker], weight) for ticker, weight in weights.items()}
    added = {ticker: weight - kept[ticker] for ticker, weight in weights.items()}
    room, asked = max(1 - sum(map(abs, kept.values())), 0), sum(map(abs, added.values()))
    scale = room / asked if asked > room else 1
    return {ticker: kept[ticker] + scale * added[ticker] for ticker in weights}


def _order(weight, reason, terms=None):
    """Prices are multiplied by the side, so that a stop is always a floor."""
    side = -1 if weight < 0 else 1
    zone, stop, target, trail, horizon = (
        getattr(terms, name, None) for name in ("zone", "stop", "target", "trail", "horizon")
    )
    return {
        "open": True,
        "reason": reason,
        "side": side,
        "weight": weight,
        "zone": zone or (0, math.inf),
        "floor": side * stop if stop else -math.inf,
        "ceiling": side * target if target else math.inf,
        "trail": trail,
        "bars": horizon or math.inf,
    }
