/* What a system adds to an instruction set: the layout of data, the stack guard, relocations, and unwinding. */
#pragma once
#include "machine/passes.h"

/* What a relocation wants of its symbol: the address, a word that holds it, or something to call. The last
 * is how far something to call lies from the start of the module. */
typedef enum Reach { REACH_DIRECT, REACH_ENTRY, REACH_CALL, REACH_IMAGE } Reach;

/* In place of an argument's position: a register that no call passes anything in, and that a stub leaves alone. */
enum { GATE_REGISTER = 0 };
enum { LONGEST_FIRST_CALL = 256 }; /* bytes */

/* What the JIT needs of a target. Each function writes to `out` the bytes that will lie at the address `at`. */
typedef struct LinkModel {
    Reach (*reach)(unsigned type);
    /* False where the type is unknown, or the address is out of its range. */
    bool (*patch)(uint8_t *out, uint64_t at, unsigned type, uint64_t address);
    /* Jumps to where the word at `entry` points. */
    void (*write_stub)(uint8_t *out, uint64_t at, uint64_t entry);
    /* Sets the argument at a position from 1 to 3, or the GATE_REGISTER, to a near address. Returns the code's size. */
    unsigned (*load_address)(uint8_t *out, uint64_t at, unsigned position, uint64_t address);
    /* The GATE_REGISTER points to two words. This code passes it to the function in the second, and jumps to what that
     * returns, with every argument of any convention as it was. */
    void (*write_first_call)(uint8_t *out);
    unsigned stub_size;   /* a multiple of 8, and enough for load_address too */
    const char *features; /* that code in memory must have, or lack */
} LinkModel;

/* An instruction set's numbers in an object format. */
typedef struct Relocations {
    uint16_t machine;
    uint32_t (*header_flags)(FeatureSet features);                /* may be null */
    unsigned (*data_relocation)(unsigned size, bool is_relative); /* 0 for none */
    /* Patches in the distance to a nearby target. False for relocations that must be left to the linker. */
    bool (*apply_relocation)(uint8_t *place, unsigned type, int64_t distance);
    /* Whether the relocation must name a symbol at its very target, and no section with an offset. May be null. */
    bool (*needs_own_symbol)(unsigned type);
    bool linker_shortens_code; /* of other objects, which a partial link may have put in one section with lathe's */
    /* A relative relocation of the first type only adds its target, so one of the second follows, to subtract its
     * place. */
    uint16_t adding_relocation, subtracting_relocation;
    /* The section that tells tools which features the code has. Its name is null where there is none. */
    const char *attributes_section;
    uint32_t attributes_section_type;
    void (*put_attributes)(Buffer *out, FeatureSet features);
    /* For a format whose relocations have no addend: puts that in the place. False where it does not fit. */
    bool (*store_addend)(uint8_t *place, unsigned type, int64_t addend);
    uint16_t section_offset_relocation; /* for SECTION_OFFSET; 0 where a plain address serves */
    uint16_t image_offset_relocation;   /* for IMAGE_OFFSET */
    uint16_t branch_relocation; /* for a longest branch that ends in four bytes of distance from its end; 0 for none */
    uint32_t thread_local_modifiers;   /* a bit for each that only the reference to a thread-local has */
    uint16_t thread_offset_relocation; /* for the place of a thread-local in debug information; 0 for none */
    const char *thread_offset_suffix;  /* the same in assembly text */
    const char *code_symbol;           /* marks the start of each section of code; may be null */
    uint32_t feature_property;         /* the GNU property that says which protections an object has */
    uint32_t unwind_section_type;      /* 0 where the unwind table is plain data */
    uint8_t variant_call_flag;         /* of a function whose registers lazy binding would spoil; 0 for none */
    uint32_t execute_only_flag;        /* of a section whose code cannot be read */
    uint32_t large_flag;               /* of a section that may lie far from the code; 0 for none */
    const LinkModel *linking;          /* null where there is no JIT */
    uint16_t stub_distance_relocation; /* 4 bytes of data: how far it is to a function or its stub; 0 for none */
    const char *stub_distance_suffix;  /* after the function's name, makes that relocation in assembly */
} Relocations;

/* An instruction set's numbers in DWARF. */
typedef struct DwarfModel {
    int (*dwarf_register)(PhysReg reg); /* -1 for one that a debugger cannot read as a value */
    uint8_t dwarf_return_register;
    const char *return_address_names;         /* in unwind directives */
    uint8_t initial_cfi_size, initial_cfi[8]; /* what holds at a function's entry */
} DwarfModel;

/* What is done to memory in a segment. The comments give the operands, and "=" marks the one that is a result. */
typedef enum SegmentAccess {
    SEGMENT_LOAD,             /* =value, address */
    SEGMENT_STORE,            /* address, value */
    SEGMENT_EXCHANGE,         /* =old, address, new; this and the next two are atomic */
    SEGMENT_ADD,              /* =old, address, addend */
    SEGMENT_COMPARE_EXCHANGE, /* =old, address, expected, new */
    SEGMENT_COPY,             /* to, from, size; either may be a plain pointer */
    SEGMENT_FILL,             /* to, byte, size */
} SegmentAccess;

/* What becomes of a stack alignment that a module states. */
typedef enum StatedAlignment {
    STATED_ALIGNMENT_REFUSED,
    STATED_ALIGNMENT_TRUSTED,  /* it replaces the usual one */
    STATED_ALIGNMENT_ENFORCED, /* each function realigns the stack, since llc's callers ignore the flag */
} StatedAlignment;

typedef struct Platform {
    const char *system; /* as in a triple; null for Linux, and for no system */
    DataLayout layout;
    Type long_double;
    bool has_small_data;
    bool has_disputed_floats;   /* its runtime libraries differ in how they pass 16-bit floats, and return fp128 */
    uint8_t larger_code_models; /* a bit for each CodeModel that it has, besides the small one */
    bool small_serves_medium;   /* the code for the small model is right for the medium one too */
    bool spreads_large_code;    /* in the large model, a function may be out of reach of others and of its constants */
    StatedAlignment stated_alignment;
    /* The assembly for an access through pointers into segments, which count from 1. Null where there are none. */
    InlineAsm (*segment_assembly)(Arena *arena, SegmentAccess access, unsigned to_segment, unsigned from_segment);
    const char *abi_names; /* those that a module may ask for, where the architecture has several */
    /* The guard is at an offset from a register, by default the first of these. The text loads it into $0. */
    const char *guard_registers;
    const char *kernel_guard_register; /* the usual one in the kernel code model */
    int32_t guard_offset;
    Text (*guard_assembly)(Arena *arena, const StackGuard *guard);
    const char *guard_symbol;          /* the variable that has the guard, where OP_STACK_GUARD does not serve */
    const char *guard_failure;         /* the routine to call in place of __stack_chk_fail; may be null */
    bool mixes_guard;                  /* a frame's copy of the guard is changed by its own address */
    const char *startup_routine;       /* that main calls before all else; may be null */
    const ObjectFormat *object_format; /* see code/object_format.h */
    const Relocations *relocations;
    const UnwindFormat *unwind_format; /* see code/unwind_format.h */
    const DwarfModel *dwarf;
    const struct Target *in_memory; /* what the JIT compiles for instead, since it links only ELF; may be null */
    const char *gnu_assembler;      /* its name on another machine */
} Platform;
