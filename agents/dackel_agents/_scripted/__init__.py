"""The agents that follow hand-written rules: `random`, `trusting`, `racer` and `bayes`."""
