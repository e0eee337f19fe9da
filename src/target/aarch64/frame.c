/* AArch64's part of the stack frame. The save area holds pairs of registers:
 *
 *     | the caller's frame       |
 *     | variadic arguments       |  only with the convention of Windows
 *     | x0 to x3                 |  only with __builtin_eh_return, which alone reloads them
 *     | vector registers         |
 *     | general registers        |  with x30, where there is no record
 *     | frame record: x29, x30   |  <- x29, where the function has a frame pointer
 *     | locals                   |
 *
 * The store of the lowest pair also makes room for the whole area, where it reaches that far. */
#include "frame/frame_code.h"
#include "target/aarch64/aarch64.h"

#include <assert.h>

/* The steps are how far a store and a load of two registers, or of one, can move an aligned stack pointer. */
enum { PAIR_SIZE = 16, LONGEST_PAIR_STEP = 504, LONGEST_SINGLE_STEP = 240 };
/* An addition's immediate has 12 bits, and can be shifted by 12. */
enum { SHIFTED_UNIT = 4096 };
/* A load or a store reaches this far below its base. */
enum { LONGEST_NEGATIVE_OFFSET = 256 };

RegSet a64_reserved_registers(const Function *function) {
    return REG_BIT(X16) | REG_BIT(X17) | REG_BIT(X30) | REG_BIT(SP) | a64_fixed_registers(function) |
           (reserves_frame_pointer(function) ? REG_BIT(X29) : 0);
}

/* Two registers that one instruction saves. The second may be NO_REGISTER. */
typedef struct SavedPair {
    PhysReg first, second;
    uint8_t size;   /* of each */
    int32_t offset; /* from the bottom of the area */
} SavedPair;

typedef struct SaveArea {
    SavedPair pairs[REGISTER_UNITS / 2];
    unsigned count;
    unsigned restored; /* how many of the first pairs the epilogue loads again */
    int32_t size;
} SaveArea;

static void add_pairs(SaveArea *area, RegSet registers, unsigned size) {
    while (registers) {
        RegSet rest = registers & (registers - 1);
        assert(area->count < COUNT_OF(area->pairs));
        area->pairs[area->count++] = (SavedPair){.first = (PhysReg)lowest_bit(registers),
                                                 .second = rest ? (PhysReg)lowest_bit(rest) : NO_REGISTER,
                                                 .size = (uint8_t)size,
                                                 .offset = area->size};
        area->size += (int32_t)(rest ? 2 * size : PAIR_SIZE);
        registers = rest & (rest - 1);
    }
}

static bool keeps_whole_vectors(const Function *function) {
    Convention convention = function->signature->convention;
    return convention == CONVENTION_PRESERVE_ALL || convention == CONVENTION_VECTOR_PCS;
}

static void list_pairs(const MachineFunction *code, SaveArea *area) {
    area->count = 0;
    area->size = 0;
    RegSet record = code->frame.has_frame_pointer ? REG_BIT(X29) | REG_BIT(X30) : 0;
    add_pairs(area, record, 8);
    add_pairs(area, code->frame.saved & GENERAL_REGISTERS & ~record, 8);
    add_pairs(area, code->frame.saved & VECTOR_REGISTERS, keeps_whole_vectors(code->function) ? 16 : 8);
    area->restored = area->count;
    if (has_eh_return(code)) add_pairs(area, low_mask(HANDLER_WORDS), 8);
    if (code->function->has_va_start && code->function->signature->convention == CONVENTION_WIN64)
        area->size += WINDOWS_SAVE_AREA_SIZE;
}

static bool uses_shadow_stack(const MachineFunction *code) {
    return function_flags(code->function) & ATTR_SHADOW_STACK && code->frame.saved & REG_BIT(X30);
}

/* The conventions, and a few instructions, name their registers whether or not those are reserved. */
static void check_fixed_registers(const MachineFunction *code) {
    const Function *function = code->function;
    RegSet fixed = a64_fixed_registers(function);
    if (uses_shadow_stack(code) && !(fixed & REG_BIT(X18)))
        fail(function->trap, "the shadow call stack needs x18 to be reserved; add -ffixed-x18 or -mattr=+reserve-x18");
    RegSet needed = fixed & ARGUMENT_GENERALS & (function->has_calls ? ARGUMENT_GENERALS : code->written);
    if (needed)
        fail(function->trap, "x%u is reserved, but carries arguments and results", (unsigned)lowest_bit(needed));
}

static void plan_saves(MachineFunction *code, RegSet changed) {
    const Function *function = code->function;
    Frame *frame = &code->frame;
    if (!(function_flags(function) & ATTR_NAKED)) {
        /* A callee keeps only the low halves of these. */
        if (function->has_calls && keeps_whole_vectors(function)) changed |= SAVED_VECTORS;
        if (!class_of(function, TYPE_F64)) changed &= GENERAL_REGISTERS;
        /* Code for Linux may change x18, even where this function has it reserved. */
        changed &=
            ~a64_fixed_registers(function) | (function->signature->convention == CONVENTION_WIN64 ? REG_BIT(X18) : 0);
        bool changes_link = function->has_calls || function->saves_all_registers || code->written & REG_BIT(X30);
        frame->saved = changed | (changes_link || frame->has_frame_pointer ? REG_BIT(X30) : 0);
    }
    check_fixed_registers(code);
    /* The unwinder overwrites the saved return address. */
    if (has_eh_return(code) && (a64_signs_return(code) || uses_shadow_stack(code)))
        fail(function->trap, "__builtin_eh_return is not supported with a signed return address or a shadow stack");
    bool has_data_in_code = has_spread_code(function->module) && (code->pool.count || code->tables.count);
    if (has_data_in_code && has_features(function, A64_HAS_EXECUTE_ONLY))
        fail(function->trap, "constants and jump tables are not supported in execute-only code of the large model");
    SaveArea area;
    list_pairs(code, &area);
    frame->saved_size = (uint32_t)area.size;
    frame->record_offset = area.size;
}

/* Offsets from the stack pointer are positive, and reach further. In a large frame, the frame pointer may be nearer. */
void a64_resolve_slot(const MachineFunction *code, MInst *inst) {
    const Frame *frame = &code->frame;
    bool is_local = inst->ref.index != OUTGOING_SLOT;
    resolve_from_base(code, inst, SP);
    int32_t from_record = inst->disp - frame->base_offset + frame->record_offset;
    if (is_local && frame->has_frame_pointer && frame->size >= LONGEST_NEGATIVE_OFFSET &&
        from_record >= -LONGEST_NEGATIVE_OFFSET) {
        inst->phys[BASE_SLOT] = X29;
        inst->disp = from_record;
    }
}

bool a64_signs_return(const MachineFunction *code) {
    const FunctionOptions *options = code->function->global->options;
    return options->signs_any_return || (options->signs_saved_return && code->frame.saved & REG_BIT(X30));
}

/* The rows that move one register or two. Those that step also move the stack pointer. */
typedef struct PairRows {
    uint16_t pair, stepping_pair, single, stepping_single;
} PairRows;

static PairRows rows_for(const SavedPair *pair, bool stores) {
    if (pair->first < V0)
        return stores ? (PairRows){A64_STP64, A64_STP64_PRE, A64_STR64, A64_STR64_PRE}
                      : (PairRows){A64_LDP64, A64_LDP64_POST, A64_LDR64, A64_LDR64_POST};
    if (pair->size == 8)
        return stores ? (PairRows){A64_STPV64, A64_STPV64_PRE, A64_STRV64, A64_STRV64_PRE}
                      : (PairRows){A64_LDPV64, A64_LDPV64_POST, A64_LDRV64, A64_LDRV64_POST};
    return stores ? (PairRows){A64_STPV128, A64_STPV128_PRE, A64_STRV128, A64_STRV128_PRE}
                  : (PairRows){A64_LDPV128, A64_LDPV128_POST, A64_LDRV128, A64_LDRV128_POST};
}

/* With a `step`, the stack pointer moves too: before a store, or after a load. */
static void move_pair(FrameCode *out, const SavedPair *pair, bool stores, int32_t step) {
    PairRows rows = rows_for(pair, stores);
    bool is_single = pair->second == NO_REGISTER;
    unsigned op = step ? rows.stepping_pair : rows.pair;
    if (is_single) op = step ? rows.stepping_single : rows.single;
    assert(!step || !pair->offset);
    MInst *inst = add_frame_inst(out, op, SP, SP, step ? step : pair->offset);
    unsigned first = stores && step ? 2 : 0; /* such a store starts with the new base and the old */
    memset(inst->phys, SP, INDEX_SLOT);      /* the base, wherever this row has it */
    inst->phys[first] = pair->first;
    if (!is_single) inst->phys[first + 1] = pair->second;
    inst->disp = (int32_t)inst->imm; /* a row with a memory operand has its offset there */
    if (step) note_step(out, UNWIND_LOWERED, NO_REGISTER, -step);
}

/* How far the first pair's own instruction can move the stack pointer: over the whole area, or not at all. */
static int32_t first_step(const SaveArea *area) {
    if (!area->count) return 0;
    int32_t reach = area->pairs[0].second == NO_REGISTER ? LONGEST_SINGLE_STEP : LONGEST_PAIR_STEP;
    return area->size <= reach ? area->size : 0;
}

static void add_sum(FrameCode *out, PhysReg to, PhysReg from, int32_t offset) {
    MInst *sum = add_frame_inst(out, A64_ADDRESS, to, NO_REGISTER, 0);
    sum->phys[BASE_SLOT] = from;
    sum->disp = offset;
}

/* In two parts, so that the unwinder is told of each instruction. */
static void move_stack(FrameCode *out, int32_t size) {
    int32_t parts[2] = {size - size % SHIFTED_UNIT, size % SHIFTED_UNIT};
    for (int i = 0; i < 2; i++) {
        if (!parts[i]) continue;
        add_sum(out, SP, SP, -parts[i]);
        note_step(out, UNWIND_LOWERED, NO_REGISTER, parts[i]);
    }
}

static void note_pairs(FrameCode *out, const SaveArea *area, UnwindStep step) {
    for (const SavedPair *pair = area->pairs; pair < area->pairs + area->count; pair++) {
        note_step(out, step, pair->first, pair->offset - area->size);
        if (pair->second != NO_REGISTER) note_step(out, step, pair->second, pair->offset + pair->size - area->size);
    }
}

/* Signs the return address, or checks it and takes the signature off. */
static void toggle_signature(FrameCode *out, unsigned with_a_key, unsigned with_b_key) {
    if (!a64_signs_return(out->code)) return;
    unsigned op = out->code->function->global->options->signs_with_b_key ? with_b_key : with_a_key;
    add_frame_inst(out, op, NO_REGISTER, NO_REGISTER, 0);
    note_step(out, UNWIND_SIGNED, NO_REGISTER, 0);
}

/* The shadow call stack grows upward from x18. The return address is taken from there, and not from the frame. */
static void move_shadow_stack(FrameCode *out, bool pushes) {
    enum { WORD = 8 };
    if (!uses_shadow_stack(out->code)) return;
    MInst *inst = add_frame_inst(out, pushes ? A64_STR64_POST : A64_LDR64_PRE, X18, X18, pushes ? WORD : -WORD);
    inst->phys[2] = X18;
    inst->phys[pushes ? 2 : 0] = X30;
    note_step(out, pushes ? UNWIND_SHADOWED : UNWIND_RESTORED, X18, WORD);
}

static void save_registers(FrameCode *out) {
    SaveArea area;
    list_pairs(out->code, &area);
    toggle_signature(out, A64_PACIASP, A64_PACIBSP);
    move_shadow_stack(out, true);
    move_stack(out, area.size - first_step(&area));
    for (unsigned i = 0; i < area.count; i++) move_pair(out, &area.pairs[i], true, i ? 0 : -first_step(&area));
    note_pairs(out, &area, UNWIND_SAVED);
    if (!out->frame->has_frame_pointer) return;
    add_sum(out, X29, SP, 0);
    note_step(out, UNWIND_BASED, X29, area.size);
}

static void restore_registers(FrameCode *out, bool needs_reset) {
    SaveArea area;
    list_pairs(out->code, &area);
    if (needs_reset) add_sum(out, SP, X29, 0);
    if (out->frame->has_frame_pointer) note_step(out, UNWIND_BASED, SP, area.size);
    for (unsigned i = area.restored; i--;) move_pair(out, &area.pairs[i], false, i ? 0 : first_step(&area));
    move_stack(out, first_step(&area) - area.size);
    /* A signal may now overwrite what lies below the stack pointer. */
    note_pairs(out, &area, UNWIND_RESTORED);
    move_shadow_stack(out, false);
    toggle_signature(out, A64_AUTIASP, A64_AUTIBSP);
}

/* The frame's address is the stack pointer both before and after, so the unwinder is told nothing. */
static void shift_frame(FrameCode *out, int32_t size) { add_sum(out, SP, SP, -size); }

/* `and` can write the stack pointer, but not read it. */
static void align_stack(FrameCode *out, int64_t alignment) {
    add_sum(out, X17, SP, 0);
    add_frame_inst(out, A64_AND64_I, SP, X17, -alignment);
}

static void set_probe_limit(FrameCode *out, int32_t size) { add_sum(out, X16, SP, -size); }

/* One round of the loop that lowers the stack page by page, until it reaches the limit in x16. */
static void probe_page(FrameCode *out, int32_t page, Ref again) {
    add_sum(out, SP, SP, -page);
    move_pair(out, &(SavedPair){X16, NO_REGISTER, 8, 0}, true, 0);
    add_frame_inst(out, A64_SUB64_SP, X17, SP, 0)->phys[2] = X16;
    add_frame_inst(out, A64_CBNZ64, X17, NO_REGISTER, 0)->ref = again;
}

/* What a caller may leave unprobed is agreed with GCC's and LLVM's code. */
const FrameModel a64_frame = {
    .stack_alignment = 16,
    .frame_pointer = X29,
    .probe_register = X16,
    .unprobed_at_calls = 1024,
    .most_instructions = 3 << 20, /* so that a jump reaches across the function, with all that is expanded */
    .plan_saves = plan_saves,
    .save_registers = save_registers,
    .restore_registers = restore_registers,
    .move_stack = move_stack,
    .shift_frame = shift_frame,
    .align_stack = align_stack,
    .set_probe_limit = set_probe_limit,
    .probe_page = probe_page,
    .resolve_slot = a64_resolve_slot,
};
