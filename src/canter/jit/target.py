"""The CPU to compile for, and LLVM's part of the work."""

import functools
import os
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm

from canter.errors import InputError

# What CANTER_CPU may name, to get equal bits from unequal machines or to try narrower vectors.
_LEVELS = {
    "x86-64-v2": ("sse4.2",),
    "x86-64-v3": ("avx2", "fma"),
    "x86-64-v4": ("avx512f", "avx512dq", "avx512bw", "avx512vl"),
}


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str = ""
    llvm_version: tuple[int, ...] = llvm.llvm_version_info

    @property
    def vector_bits(self) -> int:
        features = self.features.split(",")
        return 512 if "+avx512f" in features else 256 if "+avx2" in features else 128

    def compile(self, ir: str) -> bytes:
        """An object file. The IR is already simplified, so it goes straight to code generation."""
        with llvm.create_context() as context, llvm.parse_assembly(ir, context) as module:
            module.triple = self.triple
            module.verify()
            return bytes(self._machine().emit_object(module))

    def load(self, code: bytes, symbol: str) -> tuple[int, object]:
        """The symbol's address, and an object that keeps the code in memory while it lives."""
        # llvmlite's memory manager keeps code and constants together, as the small model needs.
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), self._machine(), use_lmm=True)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine.get_function_address(symbol), engine

    def _machine(self) -> Any:
        _initialize_llvm()
        return llvm.Target.from_triple(self.triple).create_target_machine(
            self.cpu, self.features, opt=2, reloc="pic", codemodel="small", jit=True
        )


@functools.cache
def _initialize_llvm() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # Sinking a result past a branch keeps all its operands alive instead, and so spills them.
    llvm.set_option("canter", "-disable-machine-sink")


def runnable_levels() -> list[str]:
    features = llvm.get_host_cpu_features()
    return [level for level, needs in _LEVELS.items() if all(map(features.get, needs))]


def host() -> Target:
    """This machine's CPU, or the lesser one that CANTER_CPU names."""
    triple, level = llvm.get_process_triple(), os.environ.get("CANTER_CPU")
    if os.name == "nt":
        triple += "-elf"  # the format that LLVM's loader supports there
    if not level:
        return Target(triple, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    if level not in (runnable := runnable_levels()):
        choices = f"set it to one of {', '.join(runnable)}, or unset it" if runnable else "unset it"
        raise InputError(f"This machine cannot run code for CANTER_CPU={level!r}; {choices}.")
    return Target(triple, level, ",".join(f"+{feature}" for feature in _LEVELS[level]))
