"""An entry as a control-flow graph of simple steps. It is made once, and serves every launch."""
