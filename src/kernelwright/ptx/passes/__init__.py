"""The named passes, one to a file.

Those on values (constants, ranges, addresses, bits, division, unroll, induction) are applied as
`specializer.evaluator` walks the kernel. The others then rewrite the blocks that the walk has left.
"""
