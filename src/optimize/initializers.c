/* Reads what a variable holds, where that never changes: it is constant, or it is the module's own and its address is
 * only ever loaded from. */
#include "optimize/program.h"

static const Constant *fixed_value(const Program *program, GlobalId id) {
    const Global *global = module_global(program->module, id);
    if (global->kind != GLOBAL_VARIABLE || global->is_filled_outside || may_be_replaced(program->module, global))
        return NULL;
    bool is_never_written = program->knows_writers && has_local_linkage(global) && !global->section.size &&
                            !entity_of(program, id)->may_be_written;
    bool fits_type = global->value && global->value->type && global->value->type->sized;
    return fits_type && (global->is_constant || is_never_written) ? global->value : NULL;
}

/* The last field that starts at or before the offset. */
static uint64_t field_at(const SourceType *type, uint64_t offset) {
    uint64_t low = 0;
    for (uint64_t high = type->count; high - low > 1;) {
        uint64_t middle = (low + high) / 2;
        if (type->offsets[middle] <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* The innermost member that holds all of those bytes, or null. `*offset` becomes their place within it. */
static const Constant *member_holding(const Constant *constant, uint64_t *offset, uint64_t size) {
    for (unsigned depth = 0; constant && depth < MAX_NESTING; depth++) {
        const SourceType *type = constant->type;
        if (!type || !type->sized || *offset >= type->size || size > type->size - *offset) return NULL;
        if (constant->kind != CONSTANT_LIST || !is_aggregate(type)) return constant;
        uint64_t index = type->shape == SHAPE_STRUCT ? field_at(type, *offset) : *offset / type->element->size;
        if (index >= constant->count) return NULL;
        *offset -= member_offset(type, index);
        constant = constant->operands[index];
    }
    return NULL;
}

/* Only the plain address of a global is read. */
static bool read_address(const Program *program, const Constant *constant, Inst *address) {
    if (constant->kind != CONSTANT_GLOBAL || constant->ref.kind != REF_GLOBAL || constant->is_local_equivalent)
        return false;
    const Global *global = module_global(program->module, constant->ref.owner);
    if (global->tls_model || global->is_intrinsic) return false;
    address->op = OP_SYMBOL;
    address->attribute = symbol_access(program->module, global);
    address->ref = constant->ref;
    return true;
}

static bool is_array_of_bytes(const Constant *constant) {
    const SourceType *type = constant->type;
    return constant->kind == CONSTANT_BYTES && type->shape == SHAPE_ARRAY && constant->count == type->count &&
           type->element->size == lane_bytes(type->element->type);
}

bool read_initializer(const Program *program, GlobalId id, int64_t offset, Type type, Inst *constant) {
    uint64_t within = (uint64_t)offset;
    unsigned size = store_size(type);
    const Constant *member = member_holding(fixed_value(program, id), &within, size);
    if (!member) return false;
    *constant = (Inst){.op = OP_CONST, .type = type};
    if (member->kind == CONSTANT_UNDEF) constant->op = OP_UNDEF;
    if (member->kind == CONSTANT_ZERO || member->kind == CONSTANT_UNDEF) return true;
    if (is_vector(type) || size > sizeof(uint64_t)) return false;
    if (is_pointer(member->type->type))
        return type == without_pointers(member->type->type) && read_address(program, member, constant);
    uint64_t bits = 0;
    if (is_array_of_bytes(member)) {
        bits = load_little(member->bytes + within, size);
    } else if (member->kind == CONSTANT_SMALL && !is_vector(member->type->type)) {
        unsigned width = type_bits(member->type->type);
        if (width > 64 || within + size > store_size(member->type->type)) return false;
        bits = ((uint64_t)member->small & low_mask(width)) >> 8 * within;
    } else {
        return false;
    }
    constant->imm = sign_extend(bits, type_bits(type));
    return true;
}

Text read_string(const Program *program, GlobalId id, int64_t offset) {
    enum { LONGEST_STRING = 4096 };
    uint64_t within = (uint64_t)offset;
    const Constant *member = member_holding(fixed_value(program, id), &within, 1);
    if (!member) return (Text){0};
    if (member->kind == CONSTANT_ZERO) return TEXT("");
    if (!is_array_of_bytes(member)) return (Text){0};
    const char *start = (const char *)member->bytes + within;
    const char *end = memchr(start, 0, MIN(member->type->size - within, LONGEST_STRING));
    return end ? (Text){start, (size_t)(end - start)} : (Text){0};
}
