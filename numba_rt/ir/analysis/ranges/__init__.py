"""Bounds on a kernel's integers, in terms of what is known when it is launched.

`linear` has the symbolic integers, `conditions` finds what holds in a block, `definitions` says
what an instruction's result is, `loops` bounds the variables of loops, and `prover` puts them
together.
"""
