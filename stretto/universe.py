"""The entry point through which stock `xdsl-opt` finds Stretto."""

from xdsl.universe import Universe

from stretto.catalog import DIALECTS, FRONTENDS, PASSES, TARGETS

UNIVERSE = Universe(all_dialects=DIALECTS, all_passes=PASSES, all_targets=TARGETS, all_frontends=FRONTENDS)
