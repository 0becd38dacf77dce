"""Writes the workspace that `tests/upgrade` opens, with the code of release 09abbb6 and invented data.

    mkdir /tmp/09abbb6 && git archive 09abbb6 | tar -x -C /tmp/09abbb6
    PYTHONPATH=/tmp/09abbb6 LOCAL_AGENTS_MODELS=$PWD/models .venv/bin/python scripts/released_workspace.py

`shown.json` in the workspace holds what that release printed for each command, to compare later ones with.
"""

import io
import json
import os
import sqlite3
import tarfile
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any

import exchange_calendars
import numpy as np
import pandas as pd

from local_agents.cli.main import main

HOME = Path("/tmp/workspace")
ARCHIVE = Path(__file__).resolve().parent.parent / "tests" / "upgrade" / "workspace-09abbb6.tar.xz"
FILES = {
    "news/ACME.csv": "date,text,publisher\n"
    + "".join(
        f"{day:%F} 09:00-04:00,Acme's profit rose to a record,Wire\n"
        for day in pd.bdate_range("2024-05-06", "2024-06-28", freq="W-TUE")
    )
    + "2024-06-27,Acme wins a large order,\n",
    "social/ACME.csv": "date,text,author\n2024-06-26 10:00Z,좋아요 🚀,a\n2024-06-27,RT @a: 좋아요,b\n",
    "fundamentals/ACME.csv": "end,filed,period,revenue,net_income,eps,shares_outstanding,currency,company\n"
    "2022-12-31,2023-02-01,FY,400000000,30000000,3.00,10000000,USD,Acme Corp\n"
    "2023-12-31,2024-02-01,FY,500000000,50000000,5.00,10000000,USD,Acme Corp\n",
    "insider/ACME.csv": "filing_date,transaction_date,insider,title,code,shares,price\n"
    "2024-05-03,2024-05-01,A. Person,CEO,P,1000,101.5\n",
    "macro/DGS10.csv": "observation_date,DGS10\n2024-06-24,4.25\n2024-06-25,4.2\n2024-06-26,4.3\n",
    "book/ACME.csv": "date,bid,ask,bid size,ask size\n2024-06-27 15:00-04:00,110.1,110.2,300,200\n",
    "prices/ACME-1h.csv": "date,open,high,low,close,volume\n"
    + "".join(f"2024-06-27 {hour}:30,110,111,109,110.5,900\n" for hour in range(10, 16)),
}
OWN_FILES = {
    "desk.toml": 'models = { profile = "cpu", deep = "smollm2-135m" }\n'
    "desk.max_characters = 20\ndebate = { rounds = 0, consensus = 0.5 }\nreview.rounds = 0\n"
    "trader.horizon = 3\nanalysts.tool_steps = 0\n"
    "analysts.weights = { fundamental = 0, sentiment = 0, technical = 0 }\n",
    "study.toml": 'tickers = ["ACME"]\ntrials = 2\nsessions = 24\nfolds = 1\nmin_entries = 1\n'
    "[space]\nschedule.every = [4, 6]\n",
    "held.csv": "ticker,shares\nACME,800\nBOLT,1\nCASH,10000\n",
    "halt.csv": "date,ticker,weight\n2024-03-01,HALT,1\n2024-03-12,HALT,0\n",
    "gone.csv": "date,ticker,weight\n2024-03-01,GONE,1\n2024-04-19,GONE,0\n2024-04-19,BOLT,1\n",
    "rotation.csv": "date,ticker,weight\n2024-03-01,ACME,1\n2024-04-19,BOLT,1\n",
}
_HOLD, _SPRING = "--strategy buy-and-hold", "--from 2024-03-01 --to 2024-06-28"
RUNS = {
    "clean": f"backtest ACME BOLT --strategy macd {_SPRING}",
    "simulated": f"backtest SIM-A --strategy sma {_SPRING}",
    "interest": f"backtest ACME --strategy sma {_SPRING} --set account.risk_free_rate=0.05",
    "halt": f"backtest --weights halt.csv {_SPRING}",
    "gone": f"backtest --weights gone.csv {_SPRING}",
    "rotation": f"backtest --weights rotation.csv {_SPRING}",
    "gap": f"backtest GAP {_HOLD} {_SPRING}",
    "jump": f"backtest JUMP {_HOLD} {_SPRING}",
    "shanghai": f"backtest 600997.SH {_HOLD} {_SPRING}",
    "yuan": f"backtest 600996.SH {_HOLD} {_SPRING}",
    "korea": f"backtest 999990 {_HOLD} {_SPRING}",
    "mixed": f"backtest 600997.SH ACME {_HOLD} {_SPRING}",
    "decision": "decide ACME --as-of 2024-06-12 --config desk.toml --record",
    "portfolio": "decide ACME --as-of 2024-06-12 --config desk.toml --portfolio held.csv",
    "stale": "decide ACME GONE --config desk.toml",
    "journal": "backtest --journal",
    "study": "tune study.toml --config desk.toml",
}


def bars(seed: int, calendar: str = "XNYS") -> pd.DataFrame:
    days = exchange_calendars.get_calendar(calendar).sessions_in_range("2024-01-02", "2024-06-28")
    close = 100 * np.exp(np.random.default_rng(seed).normal(0.001, 0.01, len(days)).cumsum())
    opening = np.r_[100, close[:-1]]
    high, low = np.maximum(opening, close) + 0.5, np.minimum(opening, close) - 0.5
    columns = {"open": opening, "high": high, "low": low, "close": close, "volume": 1e6}
    return pd.DataFrame(columns, index=days.rename("date")).round(2)


def prices() -> dict[str, pd.DataFrame]:
    acme, jump, halt, gap = bars(1).assign(dividend=0.0, split=1.0), bars(3), bars(4), bars(5)
    acme.loc["2024-04-10", "dividend"], acme.loc["2024-02-15", "split"] = 0.5, 2
    jump.loc["2024-04-15":, "open":"close"] /= 4  # and nothing says why
    halt.loc["2024-03-11":"2024-03-15"] = [halt.loc["2024-03-08", "close"]] * 4 + [0]
    halt.loc["2024-03-18":, "open":"close"] *= 0.8
    return {
        "ACME": acme,
        "BOLT": bars(2),
        "JUMP": jump,
        "HALT": halt,
        "GAP": gap.drop(gap.loc["2024-04-01":"2024-05-31"].index),
        "GONE": bars(6).loc[:"2024-04-05"],
        "600997.SH": bars(7, "XSHG"),
        "600996.SH": bars(9, "XSHG").drop(pd.bdate_range("2024-05-13", "2024-05-24")).assign(currency="CNY"),
        "999990": bars(8, "XKRX"),
    }


def run(line: str) -> Any:
    with redirect_stdout(io.StringIO()) as out:
        if main([*line.split(), "--json"]):
            raise SystemExit(f"`{line}` failed")
    return json.loads(out.getvalue())


def write_workspace() -> None:
    HOME.mkdir()
    os.chdir(HOME)
    os.environ.update(LOCAL_AGENTS_HOME=str(HOME), LOCAL_AGENTS_DEVICE="cpu")
    inputs = FILES | {f"prices/{name}.csv": each.round(2).to_csv() for name, each in prices().items()}
    for name, text in ({f"files/{name}": text for name, text in inputs.items()} | OWN_FILES).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    run("data import files")
    run("data simulate")
    runs = {name: run(line) for name, line in RUNS.items()}
    series = [name.removesuffix(".csv").replace("-1h", " --interval 1h").split("/") for name in inputs]
    lines = ["data list", "cache show", *(f"data show {name} --kind {kind}" for kind, name in series)]
    lines += [f"show {path}" for path in sorted(Path("data/decisions").glob("*.json"))]
    shown = {"runs": runs, "commands": {line: run(line) for line in lines}}
    Path("shown.json").write_text(json.dumps(shown), encoding="utf-8")


def pack() -> None:
    """Without the HTML reports, each of which holds a copy of plotly."""
    for database in HOME.rglob("*.sqlite"):
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if member.name.endswith((".html", "-shm", "-wal")) else member

    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add(HOME, "workspace", filter=anonymous)


if __name__ == "__main__":
    write_workspace()
    pack()
