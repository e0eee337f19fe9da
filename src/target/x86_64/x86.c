/* The x86-64 target: Linux as its platform, and the table that ties its parts together. */
#include "target/x86_64/x86.h"
#include "dwarf/unwind.h"
#include "object/elf_format.h"

static const Platform platform = {
    .layout = {64, 16},
    .long_double = TYPE_F80,
    .larger_code_models = 1 << CODE_MODEL_KERNEL | 1 << CODE_MODEL_MEDIUM | 1 << CODE_MODEL_LARGE,
    .spreads_large_code = true,
    .stated_alignment = STATED_ALIGNMENT_TRUSTED,
    .segment_assembly = x86_segment_assembly,
    .guard_registers = "fs gs",
    .kernel_guard_register = "gs",
    .guard_offset = 40, /* in the thread's control block */
    .guard_assembly = x86_guard_assembly,
    .gnu_assembler = "x86_64-linux-gnu-as",
    .object_format = &elf_format,
    .relocations = &x86_relocations,
    .unwind_format = &dwarf_unwind_format,
    .dwarf = &x86_dwarf,
};

const Target x86_target = {
    X86_MACHINE_MEMBERS, .selection = &x86_selection, .abi = &x86_system_v, .frame = &x86_frame, .platform = &platform,
};
