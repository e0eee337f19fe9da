/* Records blocks and instructions. The helpers take null for a value whose making failed, and pass that on. */
#include "api/draft.h"

LatheValue *lathe_parameter(LatheValue *function, unsigned index) {
    DraftGlobal *owner = function_of(function);
    if (!owner) return NULL;
    if (owner->c_parameters) return c_parameter(owner, index);
    if (index >= owner->type->count) return misuse(owner->module, "a function has no parameter %u", index);
    return owner->parameters[index];
}

LatheBlock *lathe_block(LatheValue *function) {
    DraftGlobal *owner = function_of(function);
    if (!owner) return NULL;
    if (owner->helpers) return misuse(owner->module, "an imported function cannot be given a block");
    LatheBlock *block = draft_zeroed(owner->module, sizeof *block);
    if (!block) return NULL;
    block->function = owner;
    block->id = owner->blocks.count;
    APPEND(owner->blocks, block);
    return block;
}

/* Says where a failure happened that left the module broken just now. Returns null. */
static NEVER_INLINE LatheValue *failed_in(const LatheBlock *block, ValueKind kind) {
    explain_misuse(block, kind);
    return NULL;
}

/* A value of the block's function, which is in no list yet. */
static inline LatheValue *new_local(LatheBlock *block, ValueKind kind, LatheType *type, LatheValue *const *operands,
                                    size_t count) {
    LatheModule *module = module_of_block(block);
    if (!is_draft(module)) return NULL;
    /* A missing type was most likely taken from a null operand, which makes the better message. */
    if (!type && operands)
        for (size_t i = 0; i < count; i++) check_value(module, block->function, operands[i]);
    LatheValue *value = new_value(module, block->function, kind, type, operands, count);
    if (!value) return failed_in(block, kind);
    value->place = block->function->place;
    return value;
}

static LatheValue *append(LatheBlock *block, ValueKind kind, LatheType *type, LatheValue *const *operands,
                          size_t count) {
    LatheValue *value = new_local(block, kind, type, operands, count);
    if (!value) return NULL;
    if (is_terminated(block)) {
        misuse(type->module, "an instruction follows the end of its block");
        return failed_in(block, kind);
    }
    APPEND(block->instructions, value);
    return value;
}

/* For an instruction that is in its block already, and lacks some of its parts. Returns null. */
static LatheValue *abandon(LatheValue *value) {
    value->type->module->draft->half_made = value;
    value->block_count = 0;
    FOR_LIST(block, value->function->blocks)
        if (block->instructions.last == value) failed_in(block, value->kind);
    return NULL;
}

static LatheValue *with_number(LatheValue *value, int64_t number) {
    if (value) value->number = number;
    return value;
}

static LatheValue *with_subject(LatheValue *value, LatheType *subject) {
    if (!value) return NULL;
    if (!check_type(value->type->module, subject)) return abandon(value);
    value->subject = subject;
    return value;
}

static bool check_block(const DraftGlobal *function, const LatheBlock *block) {
    if (!block) return misuse(function->module, "a block is null");
    if (block->function != function) return misuse(function->module, "a block belongs to another function");
    return true;
}

/* Gives a terminator its successors: `*first`, unless `first` is null, and then the others. */
static LatheValue *with_blocks(LatheValue *value, LatheBlock *const *first, LatheBlock *const *blocks, size_t count) {
    if (!value) return NULL;
    if ((count && !blocks) || count > INT32_MAX) {
        misuse(value->type->module, "an array of blocks is null, or too long");
        return abandon(value);
    }
    value->blocks = draft_zeroed(value->type->module, (count + 1) * sizeof(LatheBlock *));
    if (!value->blocks) return abandon(value);
    if (first) value->blocks[value->block_count++] = *first;
    for (size_t i = 0; i < count; i++) value->blocks[value->block_count++] = blocks[i];
    for (uint32_t i = 0; i < value->block_count; i++)
        if (!check_block(value->function, value->blocks[i])) return abandon(value);
    return value;
}

/* An instruction whose operands are one value and then an array. */
static LatheValue *append_list(LatheBlock *block, ValueKind kind, LatheType *type, LatheValue *first,
                               LatheValue *const *others, size_t count) {
    enum { FEW = 8 };
    LatheModule *module = module_of_block(block);
    if (!is_draft(module)) return NULL;
    if ((count && !others) || count > INT32_MAX) return misuse(module, "an array of values is null, or too long");
    LatheValue *few[FEW];
    LatheValue **operands = count < FEW ? few : draft_zeroed(module, (count + 1) * sizeof(LatheValue *));
    if (!operands) return NULL;
    operands[0] = first;
    for (size_t i = 0; i < count; i++) operands[i + 1] = others[i];
    return append(block, kind, type, operands, count + 1);
}

static LatheType *void_type_for(const LatheBlock *block) { return lathe_void_type(module_of_block(block)); }

/* A scalar type, in as many lanes as the value has. */
static LatheType *in_lanes_of(const LatheValue *value, LatheType *scalar) {
    return value && is_vector(value->type->type) ? lathe_vector_type(scalar, (unsigned)value->type->count) : scalar;
}

LatheValue *lathe_phi(LatheBlock *block, LatheType *type) {
    LatheValue *phi = new_local(block, VALUE_PHI, type, NULL, 0);
    if (phi) APPEND(block->phis, phi);
    return phi;
}

bool lathe_add_input(LatheValue *phi, LatheValue *value, LatheBlock *from) {
    LatheModule *module = module_of_value(phi);
    if (!is_draft(module)) return false;
    if (phi->kind != VALUE_PHI) return misuse(module, "a value must be a phi");
    if (!check_value(module, phi->function, value) || !check_block(phi->function, from)) return false;
    DraftInput *input = draft_zeroed(module, sizeof *input);
    if (!input) return false;
    *input = (DraftInput){.next = phi->inputs, .value = value, .from = from};
    phi->inputs = input;
    return true;
}

LatheValue *lathe_binary(LatheBlock *block, LatheBinary operation, LatheValue *left, LatheValue *right) {
    if ((unsigned)operation > LATHE_FREM) return misuse(module_of_block(block), "%d is no LatheBinary", operation);
    Op op = operation >= LATHE_FADD ? OP_FADD + (operation - LATHE_FADD) : OP_ADD + operation;
    return with_number(append(block, VALUE_BINARY, lathe_type_of(left), (LatheValue *[]){left, right}, 2), op);
}

LatheValue *lathe_compare(LatheBlock *block, LathePredicate predicate, LatheValue *left, LatheValue *right) {
    LatheType *type = in_lanes_of(left, lathe_int_type(module_of_block(block), 1));
    return with_number(append(block, VALUE_COMPARE, type, (LatheValue *[]){left, right}, 2), predicate);
}

LatheValue *lathe_cast(LatheBlock *block, LatheCast cast, LatheValue *value, LatheType *type) {
    if ((unsigned)cast > LATHE_BITCAST) return misuse(module_of_block(block), "%d is no LatheCast", cast);
    return with_number(append(block, VALUE_CAST, type, &value, 1), cast);
}

LatheValue *lathe_negate(LatheBlock *block, LatheValue *value) {
    return append(block, VALUE_NEGATE, lathe_type_of(value), &value, 1);
}
LatheValue *lathe_freeze(LatheBlock *block, LatheValue *value) {
    return append(block, VALUE_FREEZE, lathe_type_of(value), &value, 1);
}

LatheValue *lathe_select(LatheBlock *block, LatheValue *condition, LatheValue *if_true, LatheValue *if_false) {
    return append(block, VALUE_SELECT, lathe_type_of(if_true), (LatheValue *[]){condition, if_true, if_false}, 3);
}

LatheValue *lathe_extract_value(LatheBlock *block, LatheValue *aggregate, uint64_t index) {
    LatheType *type = lathe_type_of(aggregate);
    if (type && (type->type != TYPE_AGGREGATE || index >= type->count))
        return misuse(module_of_block(block), "an index lies outside its aggregate");
    LatheType *member = NULL;
    if (type) member = type->shape == SHAPE_STRUCT ? type->fields[index] : type->element;
    return with_number(append(block, VALUE_EXTRACT_VALUE, member, &aggregate, 1), (int64_t)index);
}

LatheValue *lathe_insert_value(LatheBlock *block, LatheValue *aggregate, LatheValue *member, uint64_t index) {
    LatheValue *operands[] = {aggregate, member};
    return with_number(append(block, VALUE_INSERT_VALUE, lathe_type_of(aggregate), operands, 2), (int64_t)index);
}

static LatheType *lane_of(const LatheBlock *block, const LatheValue *vector) {
    if (!vector || !is_vector(vector->type->type)) return misuse(module_of_block(block), "a value must be a vector");
    return vector->type->element;
}

LatheValue *lathe_extract_element(LatheBlock *block, LatheValue *vector, LatheValue *index) {
    return append(block, VALUE_EXTRACT_ELEMENT, lane_of(block, vector), (LatheValue *[]){vector, index}, 2);
}

LatheValue *lathe_insert_element(LatheBlock *block, LatheValue *vector, LatheValue *element, LatheValue *index) {
    return append(block, VALUE_INSERT_ELEMENT, lathe_type_of(vector), (LatheValue *[]){vector, element, index}, 3);
}

static bool are_constants(const LatheBlock *block, LatheValue *const *values, size_t count) {
    if (!is_draft(module_of_block(block))) return false;
    if (!values) return true; /* recording the instruction reports a null array */
    for (size_t i = 0; i < count; i++)
        if (!check_value(block->function->module, NULL, values[i])) return false;
    return true;
}

LatheValue *lathe_shuffle(LatheBlock *block, LatheValue *first, LatheValue *second, LatheValue *mask) {
    if (!are_constants(block, &mask, 1)) return NULL;
    LatheType *type = in_lanes_of(mask, lane_of(block, first));
    return append(block, VALUE_SHUFFLE, type, (LatheValue *[]){first, second, mask}, 3);
}

LatheValue *lathe_alloca(LatheBlock *block, LatheType *type, LatheValue *count) {
    LatheType *pointer = lathe_pointer_type(module_of_block(block));
    if (count) return with_subject(append(block, VALUE_ALLOCA, pointer, &count, 1), type);
    LatheValue *slot = with_subject(new_local(block, VALUE_ALLOCA, pointer, NULL, 0), type);
    if (slot) APPEND(block->function->slots, slot);
    return slot;
}

LatheValue *lathe_element_address(LatheBlock *block, LatheType *type, LatheValue *base, LatheValue *const *indices,
                                  size_t count) {
    /* A vector among the operands makes a vector of addresses. */
    const LatheValue *widest = base;
    if (indices)
        for (size_t i = 0; i < count; i++)
            if (indices[i] && is_vector(indices[i]->type->type)) widest = indices[i];
    LatheType *result = in_lanes_of(widest, lathe_pointer_type(module_of_block(block)));
    return with_subject(append_list(block, VALUE_ADDRESS, result, base, indices, count), type);
}

LatheValue *lathe_load(LatheBlock *block, LatheType *type, LatheValue *address) {
    return append(block, VALUE_LOAD, type, &address, 1);
}
LatheValue *lathe_va_arg(LatheBlock *block, LatheType *type, LatheValue *list) {
    return append(block, VALUE_VA_ARG, type, &list, 1);
}

static bool is_parameter(const LatheValue *value) {
    const DraftGlobal *function = value->kind > VALUE_GLOBAL ? value->function : NULL;
    bool is_made_in_opening = function && function->opening && function->opening->instructions.last &&
                              value->id <= function->opening->instructions.last->id;
    return value->kind == VALUE_PARAMETER || is_made_in_opening;
}

/* A debugger stops at the first instruction that has a place. By then the parameters must be where it looks. */
static LatheValue *placed_as_store(LatheValue *store) {
    if (store && store->operands[1]->holds_parameter && is_parameter(store->operands[0])) store->place = NULL;
    return store;
}

LatheValue *lathe_store(LatheBlock *block, LatheValue *value, LatheValue *address) {
    return placed_as_store(append(block, VALUE_STORE, void_type_for(block), (LatheValue *[]){value, address}, 2));
}

bool insert_store(LatheBlock *block, LatheValue *value, LatheValue *address) {
    if (!is_terminated(block)) return lathe_store(block, value, address);
    LatheValue *operands[] = {value, address};
    LatheValue *store = placed_as_store(new_local(block, VALUE_STORE, void_type_for(block), operands, 2));
    if (!store) return false;
    LatheValue **link = &block->instructions.first;
    while ((*link)->next) link = &(*link)->next;
    store->next = *link;
    *link = store;
    block->instructions.count++;
    return true;
}

LatheValue *lathe_compare_exchange(LatheBlock *block, LatheValue *address, LatheValue *expected, LatheValue *wanted) {
    LatheModule *module = module_of_block(block);
    LatheType *fields[] = {lathe_type_of(expected), lathe_int_type(module, 1)};
    return append(block, VALUE_COMPARE_EXCHANGE, lathe_struct_type(module, fields, 2, false),
                  (LatheValue *[]){address, expected, wanted}, 3);
}

LatheValue *lathe_atomic_update(LatheBlock *block, const char *operation, LatheValue *address, LatheValue *value) {
    int kind = word_index(RMW_NAMES, text_of(operation));
    if (kind < 0)
        return misuse(module_of_block(block), "unknown atomic operation '%.*s'", TEXT_ARG(text_of(operation)));
    return with_number(append(block, VALUE_UPDATE, lathe_type_of(value), (LatheValue *[]){address, value}, 2), kind);
}

bool lathe_fence(LatheBlock *block, const char *ordering) {
    return with_number(append(block, VALUE_FENCE, void_type_for(block), NULL, 0),
                       MAX(word_index(ORDERING_NAMES, text_of(ordering)), 0));
}

/* Null where that is no function's type. */
static LatheType *type_of_call(const LatheBlock *block, LatheType *type, const LatheValue *callee) {
    if (!type && callee && callee->kind == VALUE_GLOBAL) type = callee->global->type;
    if (type && type->shape == SHAPE_FUNCTION) return type;
    if (!is_draft(module_of_block(block))) return NULL;
    misuse(module_of_block(block), "a call needs a function type");
    failed_in(block, VALUE_CALL);
    return NULL;
}

LatheValue *append_call(LatheBlock *block, ValueKind kind, LatheType *type, LatheValue *callee,
                        LatheValue *const *arguments, size_t count) {
    if (!type) return NULL;
    LatheValue *call = with_subject(append_list(block, kind, type->element, callee, arguments, count), type);
    if (call) call->convention = CONVENTION_OF_CALLEE;
    return call;
}

LatheValue *append_invoke(LatheBlock *block, LatheType *type, LatheValue *callee, LatheValue *const *arguments,
                          size_t count, LatheBlock *next, LatheBlock *pad) {
    return with_blocks(append_call(block, VALUE_INVOKE, type, callee, arguments, count), &next, &pad, 1);
}

LatheValue *lathe_call(LatheBlock *block, LatheType *type, LatheValue *callee, LatheValue *const *arguments,
                       size_t count) {
    type = type_of_call(block, type, callee);
    if (type && type->c) return call_c_function(block, type, callee, arguments, count, NULL, NULL);
    return append_call(block, VALUE_CALL, type, callee, arguments, count);
}

LatheValue *lathe_invoke(LatheBlock *block, LatheType *type, LatheValue *callee, LatheValue *const *arguments,
                         size_t count, LatheBlock *next, LatheBlock *pad) {
    type = type_of_call(block, type, callee);
    if (type && type->c && next && pad) return call_c_function(block, type, callee, arguments, count, next, pad);
    return append_invoke(block, type, callee, arguments, count, next, pad);
}

LatheValue *lathe_assembly_goto(LatheBlock *block, LatheType *type, LatheValue *assembly, LatheValue *const *arguments,
                                size_t count, LatheBlock *const *blocks, size_t block_count) {
    if (!block_count) return misuse(module_of_block(block), "assembly that jumps needs a block to go on in");
    type = type_of_call(block, type, assembly);
    return with_blocks(append_call(block, VALUE_ASSEMBLY_GOTO, type, assembly, arguments, count), NULL, blocks,
                       block_count);
}

LatheValue *lathe_landing_pad(LatheBlock *block, bool is_cleanup, LatheValue *const *clauses, size_t count) {
    if (!are_constants(block, clauses, count)) return NULL;
    LatheModule *module = module_of_block(block);
    LatheType *fields[] = {lathe_pointer_type(module), lathe_int_type(module, 32)};
    return with_number(append(block, VALUE_LANDING_PAD, lathe_struct_type(module, fields, 2, false), clauses, count),
                       is_cleanup);
}

bool lathe_jump(LatheBlock *block, LatheBlock *to) {
    return with_blocks(append(block, VALUE_JUMP, void_type_for(block), NULL, 0), &to, NULL, 0);
}

bool lathe_branch(LatheBlock *block, LatheValue *condition, LatheBlock *if_true, LatheBlock *if_false) {
    return with_blocks(append(block, VALUE_BRANCH, void_type_for(block), &condition, 1), &if_true, &if_false, 1);
}

bool lathe_switch(LatheBlock *block, LatheValue *value, LatheBlock *otherwise, LatheValue *const *cases,
                  LatheBlock *const *blocks, size_t count) {
    if (!are_constants(block, cases, count)) return false;
    LatheValue *instruction = append_list(block, VALUE_SWITCH, void_type_for(block), value, cases, count);
    return with_blocks(instruction, &otherwise, blocks, count);
}

bool lathe_indirect_jump(LatheBlock *block, LatheValue *address, LatheBlock *const *blocks, size_t count) {
    return with_blocks(append(block, VALUE_INDIRECT_JUMP, void_type_for(block), &address, 1), NULL, blocks, count);
}

bool append_return(LatheBlock *block, LatheValue *value) {
    return append(block, VALUE_RETURN, void_type_for(block), &value, value != NULL);
}

bool lathe_return(LatheBlock *block, LatheValue *value) {
    return block && block->function->type->c ? return_from_c_function(block, value) : append_return(block, value);
}

bool lathe_resume(LatheBlock *block, LatheValue *exception) {
    return append(block, VALUE_RESUME, void_type_for(block), &exception, 1);
}
bool lathe_unreachable(LatheBlock *block) { return append(block, VALUE_UNREACHABLE, void_type_for(block), NULL, 0); }

bool lathe_set_weights(LatheBlock *block, const uint32_t *weights, size_t count) {
    LatheModule *module = module_of_block(block);
    if (!is_draft(module)) return false;
    LatheValue *last = block->instructions.last;
    if (!last || (last->kind != VALUE_BRANCH && last->kind != VALUE_SWITCH) || count != last->block_count)
        return misuse(module, "weights need a block that ends in a branch or a switch, and one for each way");
    last->weights = draft_copy(module, weights, count * sizeof *weights);
    return last->weights;
}
