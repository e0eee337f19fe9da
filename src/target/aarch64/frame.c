/* The stack frame. From high addresses to low: the incoming arguments, saved registers with the frame record lowest,
 * local slots, dynamic allocations, outgoing arguments. Slot offsets count from the first of these. */
#include "target/aarch64/aarch64.h"

/* A jump must reach across the function. */
enum { MOST_INSTRUCTIONS = 3 << 20, LONGEST_PAIR_STEP = 504 };

RegSet a64_reserved_registers(const Function *function) {
    return REG_BIT(X16) | REG_BIT(X17) | REG_BIT(X30) | REG_BIT(SP) |
           (reserves_frame_pointer(function) ? REG_BIT(X29) : 0);
}

/* Two registers that one instruction saves. The second may be NO_REGISTER. */
typedef struct SavedPair {
    PhysReg first, second;
    uint8_t size; /* of each */
    int32_t offset;
} SavedPair;

typedef struct SaveArea {
    SavedPair pairs[REGISTER_UNITS / 2];
    unsigned count;
    int32_t size;
} SaveArea;

static void add_pairs(SaveArea *area, RegSet registers, unsigned size) {
    while (registers) {
        RegSet rest = registers & (registers - 1);
        area->pairs[area->count++] = (SavedPair){
            (PhysReg)lowest_bit(registers), rest ? (PhysReg)lowest_bit(rest) : NO_REGISTER, (uint8_t)size, area->size};
        area->size += (int32_t)(rest ? 2 * size : 16);
        registers = rest & (rest - 1);
    }
}

static SaveArea save_area(const MachineFunction *code) {
    SaveArea area;
    area.count = 0;
    area.size = 0;
    RegSet record = code->frame.has_frame_pointer ? REG_BIT(X29) | REG_BIT(X30) : 0;
    add_pairs(&area, record, 8);
    add_pairs(&area, code->frame.saved & GENERAL_REGISTERS & ~record, 8);
    add_pairs(&area, code->frame.saved & VECTOR_REGISTERS,
              code->function->signature->convention == CONVENTION_PRESERVE_ALL ? 16 : 8);
    return area;
}

void a64_lay_out_frame(MachineFunction *code) {
    Function *function = code->function;
    Frame *frame = &code->frame;
    if (code->count + code->edits.count > MOST_INSTRUCTIONS)
        fail(function->trap, "a function of more than %d instructions is not supported", MOST_INSTRUCTIONS);
    frame->has_frame_pointer = uses_frame_pointer(function);
    FOR_EACH(list, code->lists)
        if (frame->has_frame_pointer && list->signature->assembly && list->clobbers & REG_BIT(X29))
            fail(function->trap, "inline assembly clobbers x29, which is the frame pointer here");
    RegSet changed = function->saves_all_registers ? ~(RegSet)0 : code->written;
    if (function->has_calls && function->signature->convention == CONVENTION_PRESERVE_ALL) changed |= SAVED_VECTORS;
    if (!class_of(function, TYPE_F64)) changed &= GENERAL_REGISTERS;
    if (function->has_calls || frame->has_frame_pointer) changed |= REG_BIT(X30);
    if (!(function_flags(function) & ATTR_NAKED))
        frame->saved = changed & (a64_preserved_registers(function->signature) | REG_BIT(X30));

    int32_t saved = save_area(code).size;
    int64_t depth = -place_slots(code, -saved, !function->has_dynamic_stack);
    if (function_flags(function) & ATTR_NAKED && depth)
        fail(function->trap, "a naked function cannot have a stack frame, but this one needs it");
    frame->size = (uint32_t)((int64_t)align_up((uint64_t)depth, 16) + outgoing_size(function) - saved);
    frame->pushed = (uint32_t)saved;
    frame->record_offset = saved;
    frame->local_base = function->has_dynamic_stack || realigns_stack(function) ? X29 : SP;
    frame->base_offset = frame->local_base == X29 ? saved : saved + (int32_t)frame->size;
}

/* Offsets from the stack pointer are positive, and reach further. In a large frame, the frame pointer may be nearer. */
void a64_resolve_slot(const MachineFunction *code, MInst *inst) {
    const Frame *frame = &code->frame;
    SlotId slot = inst->ref.index;
    inst->ref = (Ref){0};
    inst->phys[BASE_SLOT] = SP;
    if (slot == OUTGOING_SLOT) return;
    int32_t offset = inst->disp + (int32_t)code->function->slots.items[slot].offset;
    bool is_near_record = frame->has_frame_pointer && frame->size >= 256 && offset + frame->record_offset >= -256;
    inst->phys[BASE_SLOT] = is_near_record ? X29 : frame->local_base;
    inst->disp = offset + (is_near_record ? frame->record_offset : frame->base_offset);
}

static unsigned dwarf_number(PhysReg reg) { return reg < V0 ? reg : reg + 32U; }

int a64_dwarf_register(PhysReg reg) { return reg < REGISTER_UNITS ? (int)dwarf_number(reg) : -1; }

static bool signs_return(const Emitter *e) {
    const FunctionOptions *options = e->function->global->options;
    return options->signs_any_return || (options->signs_saved_return && e->code->frame.saved & REG_BIT(X30));
}

/* With a `step`, the stack pointer moves too: before a store, or after a load. */
static void move_pair(Emitter *e, const SavedPair *pair, bool stores, int32_t step) {
    static const uint16_t ops[3][2][4] = {
        {{A64_LDP64, A64_LDP64_POST, A64_LDR64, A64_LDR64_POST}, {A64_STP64, A64_STP64_PRE, A64_STR64, A64_STR64_PRE}},
        {{A64_LDPV64, A64_LDPV64_POST, A64_LDRV64, A64_LDRV64_POST},
         {A64_STPV64, A64_STPV64_PRE, A64_STRV64, A64_STRV64_PRE}},
        {{A64_LDPV128, A64_LDPV128_POST, A64_LDRV128, A64_LDRV128_POST},
         {A64_STPV128, A64_STPV128_PRE, A64_STRV128, A64_STRV128_PRE}},
    };
    bool is_single = pair->second == NO_REGISTER;
    MInst inst = blank_inst(ops[(pair->first >= V0) + (pair->size == 16)][stores][2 * is_single + (step != 0)]);
    unsigned first = stores && step ? 2 : 0;
    memset(inst.phys, SP, INDEX_SLOT);
    inst.phys[first] = pair->first;
    if (!is_single) inst.phys[first + 1] = pair->second;
    inst.imm = inst.disp = step ? step : pair->offset;
    emit_inst(e, &inst);
}

/* How far the first pair's own instruction can move the stack pointer. */
static int32_t first_step(const SaveArea *area) {
    return area->count && area->size <= (area->pairs[0].second == NO_REGISTER ? 240 : LONGEST_PAIR_STEP) ? area->size
                                                                                                         : 0;
}

/* Moves the stack pointer down by `size`, which may be negative, from `depth` below the frame's address. */
static void move_stack(Emitter *e, int32_t size, int32_t depth) {
    bool tracks_cfa = !e->code->frame.has_frame_pointer || depth < e->code->frame.record_offset || depth + size <= 0;
    int32_t parts[2] = {size - size % 4096, size % 4096};
    for (int i = 0; i < 2; i++) {
        if (!parts[i]) continue;
        a64_emit_sum(e, SP, SP, -parts[i]);
        if (tracks_cfa) emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, depth += parts[i]);
    }
}

/* Touches each page on the way down. Meanwhile x16, the place to stop at, says where the frame is. */
static void probe_stack(Emitter *e, int32_t size, int32_t page, int32_t depth) {
    bool tracks_cfa = !e->code->frame.has_frame_pointer;
    a64_emit_sum(e, X16, SP, -size);
    if (tracks_cfa) emit_cfi(e, CFI_DEF_CFA, X16, depth + size);
    Ref again = label_here(e);
    a64_emit_sum(e, SP, SP, -page);
    move_pair(e, &(SavedPair){X16, NO_REGISTER, 8, 0}, true, 0);
    a64_emit(e, A64_SUB64_SP, X17, SP, X16, 0);
    a64_emit_near_branch(e, A64_CBNZ64, X17, 0, again);
    if (tracks_cfa) emit_cfi(e, CFI_DEF_CFA_REGISTER, SP, 0);
}

/* Signing the return address marks the entry too, where that comes first. */
void a64_mark_entry(Emitter *e) {
    if (!signs_return(e) || e->function->global->options->nops_after || function_flags(e->function) & ATTR_NAKED)
        emit_bare(e, A64_BTI_C);
}

void a64_zero_registers(Emitter *e, RegSet registers, bool is_thorough) {
    (void)is_thorough;
    for (registers &= class_of(e->function, TYPE_F64) ? ~(RegSet)0 : GENERAL_REGISTERS; registers;
         registers &= registers - 1) {
        PhysReg reg = (PhysReg)lowest_bit(registers);
        a64_emit(e, reg < V0 ? A64_MOV64_I : A64_MOVI_I8W128, reg, 0, 0, 0);
    }
}

Text a64_guard_assembly(Arena *arena, const StackGuard *guard) {
    if (guard->symbol.size)
        fail(arena->trap, "a stack guard with both a register and a symbol is not supported for this target");
    return arena_format(arena, "mrs $0, %.*s\n\tldr $0, [$0, #%d]", TEXT_ARG(guard->reg), guard->offset);
}

void a64_emit_prologue(Emitter *e) {
    const Frame *frame = &e->code->frame;
    SaveArea area = save_area(e->code);
    if (signs_return(e)) emit_bare(e, A64_PACIASP);
    if (signs_return(e)) emit_cfi(e, CFI_TOGGLE_SIGNED, 0, 0);
    move_stack(e, area.size - first_step(&area), 0);
    for (unsigned i = 0; i < area.count; i++) {
        move_pair(e, &area.pairs[i], true, i ? 0 : -first_step(&area));
        if (!i && first_step(&area)) emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, area.size);
    }
    for (const SavedPair *pair = area.pairs; pair < area.pairs + area.count; pair++) {
        emit_cfi(e, CFI_OFFSET, dwarf_number(pair->first), pair->offset - area.size);
        if (pair->second != NO_REGISTER)
            emit_cfi(e, CFI_OFFSET, dwarf_number(pair->second), pair->offset + pair->size - area.size);
    }
    if (frame->has_frame_pointer) {
        a64_emit_sum(e, X29, SP, 0);
        emit_cfi(e, CFI_DEF_CFA_REGISTER, X29, 0);
    }
    int32_t size = (int32_t)frame->size, page = (int32_t)e->function->global->options->probe_size,
            probed = page ? size - size % page : 0;
    if (probed) probe_stack(e, probed, page, area.size);
    move_stack(e, size - probed, area.size + probed);
    if (!realigns_stack(e->function)) return;
    a64_emit_sum(e, X17, SP, 0);
    a64_emit(e, A64_AND64_I, SP, X17, 0, -body_alignment(e->function));
}

void a64_emit_epilogue(Emitter *e) {
    const Frame *frame = &e->code->frame;
    SaveArea area = save_area(e->code);
    if (!frame->has_frame_pointer)
        move_stack(e, -(int32_t)frame->size, area.size + (int32_t)frame->size);
    else if (frame->size || frame->local_base == X29)
        a64_emit_sum(e, SP, X29, 0);
    if (frame->has_frame_pointer) emit_cfi(e, CFI_DEF_CFA_REGISTER, SP, 0);
    for (unsigned i = area.count; i--;) move_pair(e, &area.pairs[i], false, i ? 0 : first_step(&area));
    if (first_step(&area)) emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, 0);
    move_stack(e, first_step(&area) - area.size, area.size);
    /* A signal may now overwrite what lies below the stack pointer. */
    for (const SavedPair *pair = area.pairs; pair < area.pairs + area.count; pair++) {
        emit_cfi(e, CFI_RESTORE, dwarf_number(pair->first), 0);
        if (pair->second != NO_REGISTER) emit_cfi(e, CFI_RESTORE, dwarf_number(pair->second), 0);
    }
    if (!signs_return(e)) return;
    a64_emit(e, A64_AUTIASP, 0, 0, 0, 0);
    emit_cfi(e, CFI_TOGGLE_SIGNED, 0, 0);
}
