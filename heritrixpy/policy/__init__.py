"""What to fetch and when, as functions of values: scope, robots, politeness and traps."""
