# With `search: race`, these stand in for train: heat -> standings, up to three times -> final


use rule train as heat with:
    """Train one point with the first seed up to the next check, unless it has stopped."""
    input:
        standings=input_of("heat", "standings"),
        trial_inputs=input_of("heat", "trial_inputs"),
        after=input_of("heat", "after"),
    output:
        heat="results/work/heats/{key}/heat.json",
    log:
        "results/logs/heat/{key}.log",


use rule select as standings with:
    """Stop the points that are clearly behind on dev."""
    input:
        heats=input_of("standings", "heats"),
        dev=input_of("standings", "dev"),
        after=input_of("standings", "after"),
    output:
        standings="results/work/standings/{key}/standings.json",
    log:
        "results/logs/standings/{key}.log",
    localrule: True


use rule train as final with:
    """Train the winning point with one seed."""
    input:
        standings=input_of("final", "standings"),
        trial_inputs=input_of("final", "trial_inputs"),
        after=input_of("final", "after"),
    output:
        winner="results/work/finals/{key}/winner.txt",
    log:
        "results/logs/final/{key}.log",
