"""numba's compiler, less the work that a kernel does not need.

numba optimises every function in full and turns it into machine code, and then does both again
inside each caller. Here that happens once, in the kernel that Python calls.
"""

from collections.abc import Callable
from types import CodeType
from typing import Any

import llvmlite.binding as llvm
from numba.core import config
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult, Flags
from numba.core.compiler_machinery import PassManager
from numba.core.typed_passes import IRLegalization, NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from edaforge.support.lowering import LeanLowering

# How numba's symbols begin.
_FUNCTION, _WRAPPER, _ENVIRONMENT = "_ZN", "_ZN7cpython", "_ZN08NumbaEnv"
# They serve closures, array expressions and reference counts.
_NEEDLESS_PASSES = (InlineClosureLikes, NopythonRewrites, IRLegalization)


class _KernelLibrary(JITCodeLibrary):
    """The code of a function that Python calls, with all that it calls in turn."""

    vectorise = unroll = True
    #: The final optimisation does this anyway, but too late for inlining and reference counts.
    simplifies_first = True

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if function.is_declaration:
                continue
            is_wrapper = function.name.startswith(_WRAPPER)
            if self.simplifies_first and not is_wrapper:
                passes, builder = self._codegen._function_pass_manager()
            else:
                passes = llvm.create_new_function_pass_manager()
                builder = self._codegen._pass_builder()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
            passes.run(function, builder)
            if is_wrapper:  # It does little but call into Python.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")

    def _optimize_final_module(self) -> None:
        module = self._final_module
        # Mutual recursion finds a function by its name.
        by_name = any("unresolved" in variable.name for variable in module.global_variables)
        for function in module.functions:
            if function.is_declaration or function.name.startswith(_WRAPPER):
                continue
            if not self.vectorise:
                function.add_function_attribute("optsize")
            # A private callee loses the arguments that it does not use: most of a NamedTuple.
            callee = function.linkage == llvm.Linkage.linkonce_odr
            if callee and function.name.startswith(_FUNCTION) and not by_name:
                function.linkage = llvm.Linkage.internal
        inlining = llvm.create_new_module_pass_manager()
        inlining.add_always_inliner_pass()
        inlining.add_global_dead_code_eliminate_pass()
        inlining.add_refprune_pass()
        inlining.run(module, self._codegen._pass_builder())
        tuning = llvm.create_pipeline_tuning_options(speed_level=int(config.OPT))
        tuning.loop_vectorization = self.vectorise and config.LOOP_VECTORIZE
        tuning.slp_vectorization = config.SLP_VECTORIZE
        tuning.loop_unrolling = tuning.loop_interleaving = self.unroll
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(module, builder)


class _HelperLibrary(_KernelLibrary):
    """The code of a function that only kernels call. It stays LLVM IR, for them to link."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """numba stores a pointer to the function's constants, so that much must be in memory."""
        engine = self._codegen._engine
        lines = [str(self._codegen._create_empty_module(self.name))]
        for variable in self._final_module.global_variables:
            name = variable.name
            if name.startswith(_ENVIRONMENT) and not engine.is_symbol_defined(name):
                lines.append(str(variable))
        engine.add_module(llvm.parse_assembly("\n".join(lines)))
        engine.finalize_object()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _Flags(Flags):
    """Type inference compares flags tens of thousands of times, by their values."""

    _defaults = Flags().values()

    def values(self) -> dict[str, object]:
        return self._defaults | self._values


class KernelCompiler(Compiler):
    """The `pipeline_class` of every kernel."""

    vectorise = unroll = True

    def compile_extra(self, func: Callable[..., Any]) -> CompileResult:
        state = self.state
        state.flags = _Flags(state.flags)
        is_helper = state.flags.no_cpython_wrapper and state.flags.no_cfunc_wrapper
        kind = _HelperLibrary if is_helper else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), func.__qualname__)
        state.library.vectorise, state.library.unroll = self.vectorise, self.unroll
        state.library.simplifies_first = is_helper or state.flags.nrt
        state.library.enable_object_caching()
        return super().compile_extra(func)

    def define_pipelines(self) -> list[PassManager]:
        """A function of plain loops that counts no references takes a shorter way."""
        pipelines, function = super().define_pipelines(), self.state.func_id
        has_closures = any(isinstance(each, CodeType) for each in function.code.co_consts)
        if self.state.flags.nrt or has_closures or function.is_generator:
            return pipelines
        for pipeline in pipelines:
            pipeline.passes = [
                (LeanLowering if step is NativeLowering else step, description)
                for step, description in pipeline.passes
                if step not in _NEEDLESS_PASSES
            ]
            pipeline.finalize()
        return pipelines


class ShortLoopCompiler(KernelCompiler):
    """For kernels whose plain loops fill only a few vectors."""

    unroll = False


class ScalarCompiler(KernelCompiler):
    """For kernels whose loops are short or full of branches: no vectors, and little unrolling."""

    vectorise = False
