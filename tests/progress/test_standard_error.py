import io
import logging
import sys

import pytest

from local_agents.cli.standard_error import StandardError
from local_agents.progress.work import Status, TimeLeft

HOSTILE = "[red]:smile:\x1b]0;x\x07\n.csv"
READING = Status(HOSTILE, "3 of 9 files", 1 / 3, TimeLeft(40), 20)
HIDE_CURSOR, SHOW_CURSOR, ERASE_LINE = "\x1b[?25l", "\x1b[?25h", "\x1b[2K"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def use_terminal(monkeypatch, columns=100):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    for name, value in {"TERM": "xterm", "COLUMNS": str(columns)}.items():
        monkeypatch.setenv(name, value)
    return terminal


@pytest.mark.parametrize(("columns", "has_bar"), [(100, True), (70, False)])
def test_a_bar_shows_a_name_as_inert_text(monkeypatch, columns, has_bar):
    terminal, handler = use_terminal(monkeypatch, columns), StandardError()
    with handler.progress():
        handler.draw(20, [READING])
        shown = terminal.getvalue()
    assert "[red]:smile: ]0;x" in shown and "3 of 9 files, about 40 s left" in shown
    assert ("\x07" in shown, "━" in shown) == (False, has_bar)
    assert shown.rindex(SHOW_CURSOR) > shown.rindex(HIDE_CURSOR)  # even a kill leaves a cursor


def test_a_log_line_goes_whole_above_the_bar_and_an_interrupt_leaves_no_bar(monkeypatch, capsys):
    terminal, handler, line = use_terminal(monkeypatch), StandardError(), "[bold]word " * 20 + "end"
    with pytest.raises(KeyboardInterrupt), handler.progress():
        handler.draw(20, [READING])
        handler.emit(logging.makeLogRecord({"msg": line, "levelno": logging.WARNING}))
        raise KeyboardInterrupt
    assert f"{ERASE_LINE}warning: {line}\n" in terminal.getvalue()
    assert terminal.getvalue().endswith(ERASE_LINE)
    assert (sys.stderr, capsys.readouterr().out) == (terminal, "")
