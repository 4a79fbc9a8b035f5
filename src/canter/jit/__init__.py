"""Ordinary Python arithmetic in, SIMD machine code out.

Run a function on traced values (`graph`, `ops`, `flow`, `memory`), drop what nothing reads
(`liveness`), write the rest as LLVM IR (`fusion`, `emit`), and compile it for this CPU (`target`,
`kernel`, `cache`). Each real number of the program becomes a vector with one episode per lane.
"""
