"""Instruction scheduling and software pipelining for in-order cores."""
