"""The parts of software pipelining: a loop's dependences, its bounds, its schedule, and the code for it."""
