"""CUDA's rules for the calls at which threads meet: barriers, and the operations of warps.

A thread that has returned holds up no meeting, and a warp's lanes may meet at different calls.
`lowering` turns that into what every back end has: barriers that a whole group reaches.
"""
