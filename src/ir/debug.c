/* Records a function's scopes, positions and bindings as it is read, and keeps them true as passes change its values.
 * debug.h says what those are. Metadata is not checked, so every walk along it has a bound. */
#include "ir/debug.h"

#include <assert.h>

/* How many instructions a value is followed back through. */
enum { MOST_STEPS = 8 };

/* A block of another file is no scope of its own. */
static MetadataId skip_file_blocks(const MetadataTable *table, MetadataId id) {
    for (unsigned depth = 0; depth < DEEPEST_SCOPE && metadata_at(table, id)->kind == MD_BLOCK_FILE; depth++)
        id = id_in(table, metadata_at(table, id), BLOCK_SCOPE);
    return id;
}

SourceLocation location_of_node(const MetadataTable *table, const Metadata *node) {
    if (node->kind != MD_LOCATION) return (SourceLocation){0};
    return (SourceLocation){(uint32_t)number_in(node, LOCATION_LINE), (uint32_t)number_in(node, LOCATION_COLUMN),
                            id_in(table, node, LOCATION_SCOPE), id_in(table, node, LOCATION_INLINED_AT)};
}

MetadataId outermost_subprogram(const MetadataTable *table, SourceLocation location) {
    for (unsigned depth = 0; depth < DEEPEST_SCOPE && location.inlined_at; depth++)
        location = location_of_node(table, metadata_at(table, location.inlined_at));
    for (unsigned depth = 0; depth < DEEPEST_SCOPE && metadata_at(table, location.scope)->kind != MD_SUBPROGRAM;
         depth++)
        location.scope = id_in(table, metadata_at(table, location.scope), BLOCK_SCOPE);
    return location.scope;
}

/* Finds a scope, or adds it and its parents. `room` bounds the recursion, and is 0 where nothing may be added. */
static bool scope_within(Function *function, MetadataId id, MetadataId inlined_at, unsigned room, ScopeId *scope) {
    FunctionDebug *debug = function->debug;
    id = skip_file_blocks(debug->table, id);
    *scope = 0;
    if (id == debug->subprogram && !inlined_at) return true;
    const MetadataId key[] = {id, inlined_at};
    Text key_text = {(const char *)key, sizeof key};
    *scope = map_get(&debug->scope_ids, key_text);
    if (*scope || !room) return *scope;
    /* A block lies within its own scope, and an inlined subprogram within that of its call. */
    const Metadata *node = metadata_at(debug->table, id);
    SourceLocation outer = {.scope = id_in(debug->table, node, BLOCK_SCOPE), .inlined_at = inlined_at};
    if (node->kind != MD_BLOCK) outer = location_of_node(debug->table, metadata_at(debug->table, inlined_at));
    if (node->kind != MD_BLOCK && node->kind != MD_SUBPROGRAM) return false;
    ScopeId parent = 0;
    bool has_parent = scope_within(function, outer.scope, outer.inlined_at, room - 1, &parent);
    if (!has_parent) return false;
    uint32_t depth = debug->scopes.items[parent].depth + 1;
    if (depth >= DEEPEST_SCOPE) return false;
    *scope = debug->scopes.count;
    *map_slot(function->arena, &debug->scope_ids, arena_text(function->arena, key_text)) = *scope;
    PUSH(function->arena, debug->scopes, (Scope){id, inlined_at, parent, depth, 0});
    return true;
}

bool find_scope(Function *function, MetadataId node, MetadataId inlined_at, bool may_add, ScopeId *scope) {
    return scope_within(function, node, inlined_at, may_add ? DEEPEST_SCOPE : 0, scope);
}

void index_scopes(Function *function) {
    FunctionDebug *debug = function->debug;
    debug->scope_ids = (Map){0};
    for (ScopeId id = 1; id < debug->scopes.count; id++) {
        const Scope *scope = &debug->scopes.items[id];
        const MetadataId key[] = {scope->node, scope->inlined_at};
        if (scope->inlining) continue;
        *map_slot(function->arena, &debug->scope_ids,
                  (Text){arena_copy(function->arena, key, sizeof key), sizeof key}) = id;
    }
}

uint32_t file_of_scope(const Module *module, MetadataId id) {
    const Metadata *scope = metadata_at(&module->metadata, id);
    uint32_t field = scope->kind == MD_SUBPROGRAM ? SUBPROGRAM_FILE : BLOCK_FILE;
    return module->file_numbers[id_in(&module->metadata, scope, field)];
}

uint32_t discriminator_of_scope(const MetadataTable *table, MetadataId id) {
    const Metadata *scope = metadata_at(table, id);
    return scope->kind == MD_BLOCK_FILE ? (uint32_t)number_in(scope, BLOCK_FILE_DISCRIMINATOR) : 0;
}

bool is_described(const Module *module, MetadataId subprogram) {
    const MetadataTable *table = &module->metadata;
    return module->dwarf_version &&
           number_in(node_in(table, metadata_at(table, subprogram), SUBPROGRAM_UNIT), UNIT_EMISSION);
}

void start_debug(Function *function, MetadataId subprogram) {
    const MetadataTable *table = &function->module->metadata;
    const Metadata *node = metadata_at(table, subprogram);
    bool is_for_remarks = function->module->has_remarks && function->awaits_optimizer;
    if (node->kind != MD_SUBPROGRAM || (!is_described(function->module, subprogram) && !is_for_remarks)) return;
    FunctionDebug *debug = NEW(function->arena, FunctionDebug);
    function->debug = debug;
    *debug = (FunctionDebug){.table = table, .subprogram = subprogram, .has_bound = true};
    PUSH(function->arena, debug->scopes, (Scope){.node = subprogram});
    RESERVE(function->arena, debug->positions, function->insts.capacity / 2 + 2);
    RESERVE(function->arena, debug->placed, function->insts.capacity);
    PUSH(function->arena, debug->positions, (Position){.block = NO_BLOCK});
    uint32_t line = (uint32_t)number_in(node, SUBPROGRAM_OPENING_LINE);
    if (!line) line = (uint32_t)number_in(node, SUBPROGRAM_LINE);
    assert(debug->positions.count == OPENING_POSITION);
    PUSH(function->arena, debug->positions,
         (Position){.line = line, .file = file_of_scope(function->module, subprogram), .block = ENTRY_BLOCK});
    place_new_instructions(function, OPENING_POSITION);
}

void place_new_instructions(Function *function, PositionId position) {
    IndexVector *placed = &function->debug->placed;
    RESERVE(function->arena, *placed, function->insts.count - placed->count);
    while (placed->count < function->insts.count) placed->items[placed->count++] = position;
}

void place_instruction(Function *function, Value value, PositionId position) {
    place_new_instructions(function, 0);
    function->debug->placed.items[value] = position;
}

/* Whether an instruction that has no position yet may store to a variable, by itself or once it is inlined. */
static bool may_have_assigned(const Function *function) {
    for (Value value = function->debug->placed.count; value < function->insts.count; value++) {
        unsigned op = inst_of(function, value)->op;
        if (op == OP_STORE || op == OP_CALL || (op >= OP_MEMCPY && op <= OP_MEMSET)) return true;
    }
    return false;
}

void locate_instructions(Function *function, BlockId block, SourceLocation location) {
    FunctionDebug *debug = function->debug;
    Position position = LAST(debug->positions);
    bool is_same_scope = location.scope == debug->last.scope && location.inlined_at == debug->last.inlined_at;
    bool has_scope = location.scope != 0;
    if (has_scope && !is_same_scope)
        has_scope = find_scope(function, location.scope, location.inlined_at, true, &position.scope);
    if (!has_scope) {
        place_new_instructions(function, 0);
        return;
    }
    if (!is_same_scope) {
        position.file = file_of_scope(function->module, location.scope);
        position.discriminator = discriminator_of_scope(debug->table, location.scope);
    }
    if (!is_same_scope || debug->has_bound || position.block != block || position.line != location.line ||
        position.column != location.column)
        PUSH(function->arena, debug->positions,
             (Position){location.line, location.column, position.file, position.scope, block, false,
                        position.discriminator});
    debug->last = location;
    /* A binding stands between two positions, and all the statements of a macro have one line and column. */
    debug->has_bound = function->awaits_optimizer && may_have_assigned(function);
    place_new_instructions(function, debug->positions.count - 1);
}

void add_debug_operand(Function *function, const Constant *constant, uint32_t local) {
    DebugOperand operand = {.kind = constant ? DEBUG_UNKNOWN : DEBUG_LOCAL, .id = local};
    if (constant && (constant->kind == CONSTANT_SMALL || constant->kind == CONSTANT_ZERO) &&
        is_simple(constant->type->type))
        operand = (DebugOperand){.kind = DEBUG_NUMBER,
                                 .type = without_pointers(constant->type->type),
                                 .offset = constant->kind == CONSTANT_SMALL ? constant->small : 0};
    PUSH(function->arena, function->debug->operands, operand);
}

DebugExpression expression_of_node(const Metadata *node) {
    return node->kind == MD_EXPRESSION && node->count ? (DebugExpression){node->fields + 1, node->count - 1}
                                                      : (DebugExpression){0};
}

/* A fragment is an expression's last three words: DW_OP_LLVM_fragment, its first bit, and its size. */
Fragment take_fragment(DebugExpression *expression) {
    enum { FRAGMENT_OPERATION = 0x1000, FRAGMENT_WORDS = 3, LONGEST = 1 << 30 };
    const Fragment whole = {0, UINT32_MAX};
    if (expression->count < FRAGMENT_WORDS) return whole;
    const uint64_t *last = expression->ops + expression->count - FRAGMENT_WORDS;
    uint64_t start = last[1];
    uint64_t size = last[2];
    if (last[0] != FRAGMENT_OPERATION || start > LONGEST || !size || size - 1 > LONGEST) return whole;
    expression->count -= FRAGMENT_WORDS;
    return (Fragment){(uint32_t)start, (uint32_t)(start + size)};
}

void add_binding(Function *function, Binding binding, MetadataId inlined_at) {
    FunctionDebug *debug = function->debug;
    const Metadata *variable = metadata_at(debug->table, binding.variable);
    if (variable->kind != (binding.kind == BINDS_LABEL ? MD_LABEL : MD_LOCAL_VARIABLE)) return;
    bool has_scope = find_scope(function, id_in(debug->table, variable, LOCAL_SCOPE), inlined_at, true, &binding.scope);
    if (!has_scope) return;
    binding.fragment = take_fragment(&binding.expression);
    binding.next = debug->placed.count;
    binding.first_operand = debug->operands.count - binding.operand_count;
    binding.position = debug->positions.count;
    debug->has_bound = true;
    PUSH(function->arena, debug->bindings, binding);
}

/* Whether the instruction rounds an address in the frame, as that of an over-aligned slot is. */
static bool rounds_slot(const Inst *insts, const Inst *inst) {
    if (inst->op != OP_AND) return false;
    const Inst *address = &insts[inst->arg[0]];
    const Inst *mask = &insts[inst->arg[1]];
    return address->op == OP_FRAME && fits_unsigned(address->imm, 32) && mask->op == OP_CONST &&
           is_power_of_two(-(uint64_t)mask->imm) && fits_signed(mask->imm, 32);
}

/* Whether the instruction needs no register to be known. If so, makes the operand say what it is. */
static bool read_fixed_value(const Inst *insts, const Inst *inst, DebugOperand *operand) {
    DebugOperand fixed = *operand;
    for (unsigned step = 0; step < MOST_STEPS && inst->op == OP_ADD && insts[inst->arg[1]].op == OP_CONST; step++) {
        fixed.offset = wrapping_add(fixed.offset, insts[inst->arg[1]].imm);
        inst = &insts[inst->arg[0]];
    }
    if (rounds_slot(insts, inst)) {
        fixed.kind = DEBUG_SLOT;
        fixed.id = insts[inst->arg[0]].ref.index;
        fixed.slack = (uint32_t)insts[inst->arg[0]].imm;
        fixed.alignment = (uint32_t)-insts[inst->arg[1]].imm;
    } else if (inst->op == OP_CONST || inst->op == OP_FRAME) {
        fixed.kind = inst->op == OP_CONST ? DEBUG_NUMBER : DEBUG_SLOT;
        fixed.id = inst->ref.index;
        fixed.offset = wrapping_add(fixed.offset, inst->imm);
    } else {
        return false;
    }
    *operand = fixed;
    return true;
}

static bool writes_slot(const Function *function, const Inst *inst, SlotId slot) {
    Value address = 0;
    if (inst->op == OP_STORE) address = inst->arg[1];
    if (inst->op >= OP_MEMCPY && inst->op <= OP_MEMSET) address = inst->arg[0];
    DebugOperand written = {0};
    return read_fixed_value(function->insts.items, inst_of(function, address), &written) &&
           written.kind == DEBUG_SLOT && written.id == slot;
}

/* The variable is in its slot where the store that an assignment stands for is still just before it. One without a
 * value in the first block only announces the slot. */
static bool is_stored(const Function *function, const Binding *assignment, const DebugOperand *operands) {
    DebugOperand address = operands[assignment->operand_count];
    if (address.kind != DEBUG_VALUE) return false;
    bool is_fixed = read_fixed_value(function->insts.items, inst_of(function, address.id), &address);
    if (!is_fixed || address.kind != DEBUG_SLOT) return false;
    enum { MOST_FLOATING_SKIPPED = 4 };
    Value before = assignment->next - 1;
    for (unsigned looked = 0;
         looked < MOST_FLOATING_SKIPPED && before && op_is(inst_of(function, before)->op, FLOATING); looked++)
        before--;
    return writes_slot(function, inst_of(function, before), address.id) ||
           (assignment->block == FIRST_SOURCE_BLOCK && operands->kind == DEBUG_UNKNOWN);
}

void settle_assignments(Function *function) {
    FOR_EACH(binding, function->debug->bindings) {
        if (binding->kind != BINDS_ASSIGNMENT) continue;
        binding->kind = BINDS_VALUE;
        if (!binding->operand_count) continue;
        binding->operand_count--; /* the last is the address */
        if (!is_stored(function, binding, function->debug->operands.items + binding->first_operand)) continue;
        binding->kind = BINDS_MEMORY;
        binding->first_operand += binding->operand_count;
        binding->operand_count = 1;
        binding->expression = binding->address_expression;
    }
}

int binding_kind(Text name) {
    if (!text_strip(&name, "llvm.dbg.") && !text_strip(&name, "dbg_")) return -1;
    /* The words are in the order of BindingKind. */
    return word_index("value declare addr assign label", name);
}

PositionId merge_positions(Function *function, PositionId a, PositionId b) {
    FunctionDebug *debug = function->debug;
    if (a == b) return a;
    Position x = debug->positions.items[a];
    Position y = debug->positions.items[b];
    if (x.scope != y.scope || x.line != y.line || x.file != y.file) x.line = 0;
    if (!x.line || x.column != y.column) x.column = 0;
    if (!x.line || x.discriminator != y.discriminator) x.discriminator = 0;
    /* Climbs to the innermost scope that holds both. A scope's number is above its parent's. */
    while (x.scope != y.scope) {
        if (x.scope > y.scope)
            x.scope = debug->scopes.items[x.scope].parent;
        else
            y.scope = debug->scopes.items[y.scope].parent;
    }
    x.block = NO_BLOCK;
    PUSH(function->arena, debug->positions, x);
    return debug->positions.count - 1;
}

static bool is_in_region(const FunctionDebug *debug, RegionId id, PositionId position) {
    for (; id; id = debug->regions.items[id - 1].outer) {
        const Region *region = &debug->regions.items[id - 1];
        uint32_t index = position - region->first_position;
        if (index >= region->position_count) return false;
        if (debug->ranks.items[region->first_rank + index] - region->lowest >= region->rank_count) return false;
    }
    return true;
}

const DebugOperand *operand_holding_at(const FunctionDebug *debug, const DebugOperand *operand, PositionId position) {
    while (!is_in_region(debug, operand->region, position)) {
        if (!operand->fallback) return NULL;
        operand = &debug->operands.items[operand->fallback - 1];
    }
    return operand;
}

/* Rewrites an operand that names `inst` in terms of that instruction's first operand. Returns false where it cannot. */
static bool restate(const Inst *insts, const Inst *inst, DebugOperand *operand) {
    if (!is_scalar_int(inst->type)) return false;
    if (inst->op == OP_ADD && insts[inst->arg[1]].op == OP_CONST) {
        operand->offset = wrapping_add(operand->offset, insts[inst->arg[1]].imm);
    } else if (inst->op == OP_ZEXT || inst->op == OP_SEXT) {
        if (operand->offset || operand->is_extended || operand->type != inst->type) return false;
        operand->type = insts[inst->arg[0]].type;
        operand->is_extended = true;
        operand->is_signed = inst->op == OP_SEXT;
    } else if (inst->op != OP_TRUNC && inst->op != OP_WRAPPER && inst->op != OP_FREEZE && inst->op != OP_AS_POINTER &&
               (inst->op != OP_COPY || insts[inst->arg[0]].op == OP_PHI)) {
        return false;
    }
    operand->id = inst->arg[0];
    return true;
}

void follow_values(FunctionDebug *debug, const Inst *insts, Value (*heir)(const void *context, Value *value),
                   const void *context) {
    FOR_EACH(operand, debug->operands) {
        for (unsigned step = 0; operand->kind == DEBUG_VALUE; step++) {
            Value next = heir(context, &operand->id);
            const Inst *inst = &insts[operand->id];
            if (read_fixed_value(insts, inst, operand)) break;
            if (next && !op_is(inst->op, FLOATING)) {
                operand->id = next;
                break;
            }
            if (step == MOST_STEPS || !restate(insts, inst, operand)) operand->kind = DEBUG_UNKNOWN;
        }
    }
}
