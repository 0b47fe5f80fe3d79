"""An inventory as people read it: filtered, tabulated, compared, explained and checked."""
