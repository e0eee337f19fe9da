/* The metadata that LLVM 15 to 22 read: the kinds that are attached to instructions and globals, and the named lists.
 */
#include "settings/settings.h"

static const Setting kind_rows[] = {
    {HONOURED, .names = "dbg, prof, associated, exclude, func_sanitize, section_prefix, kcfi_type, absolute_symbol"},

    /* Promises about values, memory and calls, which lathe does not rely on. */
    {HARMLESS,
     .names = "tbaa, tbaa.struct, range, invariant.load, invariant.group, alias.scope, noalias, noalias.addrspace, "
              "nonnull, dereferenceable, dereferenceable_or_null, align, noundef, nofree, captures, callees, "
              "callback, llvm.mem.parallel_loop_access, llvm.access.group"},
    /* These permit less exact arithmetic, weaker ordering, a fault in place of a test, or a slot without a guard. */
    {HARMLESS, .names = "fpmath, mmra, make.implicit, stack-protector"},
    /* Hints of speed. */
    {HARMLESS, .names = "nontemporal, unpredictable, llvm.loop, irr_loop"},
    /* These only add to remarks, errors and debug information. */
    {HARMLESS, .names = "annotation, srcloc, DIAssignID"},
    /* Only the optimizer, the sanitizers' passes and LTO read these, or llc under a flag that lathe lacks. */
    {HARMLESS,
     .names = "type, callee_type, vcall_visibility, nosanitize, memprof, callsite, alloc_token, coro.outside.frame, "
              "PGOFuncName, PGOName, is_base_value, irce.loop.clone, loop_constrainer.loop.clone, polly_split_after, "
              "sandboxaux, thinlto_src_file, thinlto_src_module"},
    /* LLVM reads these only for other systems and architectures. */
    {HARMLESS,
     .names = "implicit.ref, heapallocsite, arm64ec_exp_name, arm64ec_ecmangled_name, arm64ec_hasguestexit, "
              "arm64ec_unmangled_name, llvm.preserve.access.index, callalign, intel_reqd_sub_group_size, "
              "kernel_arg_access_qual, kernel_arg_base_type, kernel_arg_name, kernel_arg_type, kernel_arg_type_qual, "
              "llvm.amdgcn.lds.kernel.id, max_work_group_size, reqd_work_group_size, riscv-nontemporal-domain, "
              "structurizecfg.uniform, vec_type_hint, work_group_size_hint"},

    /* A table of addresses. */
    {REFUSED, .names = "pcsections"},
};

static const Setting list_rows[] = {
    {HONOURED, .names = "llvm.module.flags, llvm.dbg.cu, llvm.commandline, llvm.ident, llvm.linker.options"},

    /* Only the optimizer, the sanitizers' passes, LTO and LLVM's own tests read these. */
    {HARMLESS, .names =
                   "aliases, symvers, cfi.functions, clang.arc.retainAutoreleasedReturnValueMarker, llvm.debugify, "
                   "llvm.mir.debugify, llvm.embedded.objects, llvm.errno.tbaa, llvm.gcov, llvm.tysan.globals"},
    /* LLVM reads these only for other architectures, or for a convention that is refused. */
    {HARMLESS, .names =
                   "hipe.literals, llvm.printf.fmts, opencl.enable.FP_CONTRACT, opencl.kernels, opencl.ocl.version, "
                   "opencl.used.extensions, spv.cloned_funcs, spv.mutated_callsites"},

    /* Each asks for a section that lathe does not write. */
    {REFUSED, .names = "llvm.dependent-libraries, llvm.pseudo_probe_desc, llvm.stats"},
};

const SettingTable metadata_kinds = {kind_rows, COUNT_OF(kind_rows)};
const SettingTable named_metadata = {list_rows, COUNT_OF(list_rows)};
