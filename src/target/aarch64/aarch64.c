/* The AArch64 target: the platform that it runs on, and the table that ties its parts together. */
#include "target/aarch64/aarch64.h"
#include "dwarf/unwind.h"
#include "object/elf_format.h"

static const Platform platform = {
    .layout = {64, 16},
    .long_double = TYPE_F128,
    .larger_code_models = 1 << CODE_MODEL_LARGE,
    .spreads_large_code = true,
    .stated_alignment = STATED_ALIGNMENT_ENFORCED,
    .abi_names = "aapcs aapcs-soft",
    .guard_registers = "sp_el0 tpidr_el0 tpidrro_el0 tpidr_el1 tpidr_el2",
    .guard_assembly = a64_guard_assembly,
    .gnu_assembler = "aarch64-linux-gnu-as",
    .object_format = &elf_format,
    .relocations = &a64_relocations,
    .unwind_format = &dwarf_unwind_format,
    .dwarf = &a64_dwarf,
};

const Target a64_target = {
    .names = "aarch64 arm64",
    .isa = &a64_isa,
    .cpus = &a64_cpus,
    .registers = &a64_registers,
    .lowering = &a64_lowering,
    .costs = &a64_costs,
    .selection = &a64_selection,
    .abi = &a64_abi,
    .frame = &a64_frame,
    .finishing = &a64_finishing,
    .encoder = &a64_encoder,
    .syntax = &a64_syntax,
    .hardening = &a64_hardening,
    .platform = &platform,
};
