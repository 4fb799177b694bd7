"""Speed and memory, as ratios within one run. docs/figures.md has the commands and the current results."""
