/* Windows on x86-64, as two targets: with MinGW's runtime and linkers, and with Microsoft's. */
#include "target/x86_64/windows.h"
#include "object/coff_format.h"
#include "object/elf_format.h"

/* A thread has a block of thread-locals for each module that is loaded. Its "thread pointer" leads to their addresses,
 * and the loader puts the module's own position among them in _tls_index. */
Value x86_lower_windows_tls(Builder *b, const Inst *inst) {
    Value index_address = build_symbol(b, name_ref(b->function, TEXT("_tls_index")), ACCESS_DIRECT);
    Value index = build_convert(b, OP_ZEXT, TYPE_I64, build_load(b, TYPE_I32, index_address, 0, aligned_to(4)));
    Value blocks = build_op(b, OP_THREAD_POINTER, TYPE_I64, 0, 0, 0);
    Value entry = build_binary(b, OP_ADD, blocks, build_with_int(b, OP_SHL, index, 3));
    Value block = build_load(b, TYPE_I64, entry, 0, aligned_to(8));
    Value offset = build_list(b, (Inst){.op = X86_OP_MODULE_TLS_OFFSET, .type = TYPE_I64}, inst->arg, 1);
    return build_binary(b, OP_ADD, block, offset);
}

#define PLATFORM_MEMBERS                                                                   \
    .layout = {64, 16}, .long_double = TYPE_F80, .segment_assembly = x86_segment_assembly, \
    .unwind_format = &x86_windows_unwind, .dwarf = &x86_dwarf
#define COFF_MEMBERS PLATFORM_MEMBERS, .relocations = &x86_coff_relocations, .gnu_assembler = "x86_64-w64-mingw32-as"
#define TARGET_MEMBERS \
    X86_MACHINE_MEMBERS, .selection = &x86_windows_selection, .abi = &x86_windows_abi, .frame = &x86_windows_frame

static const Platform in_memory = {
    PLATFORM_MEMBERS,
    .system = "windows-gnu",
    .object_format = &elf_format,
    .relocations = &x86_windows_jit_relocations,
    .has_disputed_floats = true,
    .guard_symbol = "__stack_chk_guard",
};

static const Target in_memory_target = {TARGET_MEMBERS, .platform = &in_memory};

static const Platform mingw = {
    COFF_MEMBERS,
    .system = "windows-gnu",
    .object_format = &coff_gnu_format,
    .has_disputed_floats = true,
    .guard_symbol = "__stack_chk_guard",
    .startup_routine = "__main",
    .in_memory = &in_memory_target,
};

static const Platform msvc = {
    COFF_MEMBERS,
    .system = "windows-msvc",
    .object_format = &coff_msvc_format,
    .guard_symbol = "__security_cookie",
    .guard_failure = "__report_gsfailure",
    .mixes_guard = true,
};

const Target x86_mingw_target = {TARGET_MEMBERS, .platform = &mingw};
const Target x86_msvc_target = {TARGET_MEMBERS, .platform = &msvc};
