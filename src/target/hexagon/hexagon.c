/* The Hexagon target: the platform that it runs on, and the table that ties its parts together. */
#include "target/hexagon/hexagon.h"
#include "dwarf/unwind.h"
#include "object/elf_format.h"

static const Hardening hardening = {0};

static const Platform platform = {
    .layout = {32, 8},
    .long_double = TYPE_F64,
    .has_small_data = true,
    .gnu_assembler = "hexagon-linux-musl-as",
    .object_format = &elf_format,
    .relocations = &hex_relocations,
    .unwind_format = &dwarf_unwind_format,
    .dwarf = &hex_dwarf,
};

const Target hex_target = {
    .names = "hexagon",
    .isa = &hex_isa,
    .cpus = &hex_cpus,
    .registers = &hex_registers,
    .lowering = &hex_lowering,
    .costs = &hex_costs,
    .selection = &hex_selection,
    .abi = &hex_abi,
    .frame = &hex_frame,
    .finishing = &hex_finishing,
    .encoder = &hex_encoder,
    .syntax = &hex_syntax,
    .hardening = &hardening,
    .platform = &platform,
};
