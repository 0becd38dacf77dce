"""Each command as a function: open the workspace, run, record, report. Progress goes to `logging`."""
