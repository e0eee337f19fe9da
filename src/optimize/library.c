/* Calls of the C library's functions on memory and strings, and of `sqrt`. Those that only read are told so. Some are
 * folded:
 *
 *     strlen("abc")                 =>    3
 *     strcpy(p, "abc")              =>    memcpy p, "abc", 4
 *     __memcpy_chk(p, q, 4, 16)     =>    memcpy p, q, 4        (a check that could fail stays)
 *
 * A name means the library's function only if the module does not define it, the call has its shape, and neither the
 * call nor the function that makes it forbids builtins. */
#include "optimize/fast_math.h"
#include "optimize/optimizer.h"

typedef enum Routine { ONLY_READS, MEMCPY, MEMMOVE, MEMSET, STRLEN, STRCPY, STRCMP, MEMCMP } Routine;

/* A shape has a letter for the result, and one for each argument: `w` for an int, and `p` for a pointer or a size. A
 * checking variant takes the room at its target as one more argument. */
typedef struct LibraryFunction {
    const char *name, *shape;
    Routine routine;
    uint8_t uncaptured;
} LibraryFunction;

static const LibraryFunction library[] = {
    {"memcpy", "pppp", MEMCPY, 2},     {"memmove", "pppp", MEMMOVE, 2},  {"memset", "ppwp", MEMSET, 0},
    {"strcpy", "ppp", STRCPY, 2},      {"strlen", "pp", STRLEN, 1},      {"strcmp", "wpp", STRCMP, 3},
    {"memcmp", "wppp", MEMCMP, 3},     {"bcmp", "wppp", MEMCMP, 3},      {"strncmp", "wppp", ONLY_READS, 3},
    {"strnlen", "ppp", ONLY_READS, 1}, {"strchr", "ppw", ONLY_READS, 0}, {"strrchr", "ppw", ONLY_READS, 0},
    {"memchr", "ppwp", ONLY_READS, 0}, {"strspn", "ppp", ONLY_READS, 3}, {"strcspn", "ppp", ONLY_READS, 3},
    {"strstr", "ppp", ONLY_READS, 2},
};

static bool fits(const Function *function, const Passing *passing, char letter) {
    return passing->type == (letter == 'w' ? TYPE_I32 : function->address_type) && !(passing->flags & ATTR_BYVAL);
}

static bool has_shape(const Function *function, const Signature *signature, const char *shape, bool is_checking) {
    uint32_t count = (uint32_t)strlen(shape) - 1;
    if (signature->results.count != 1 || signature->arguments.count != count + is_checking || signature->is_variadic)
        return false;
    for (uint32_t i = 0; i < signature->arguments.count; i++)
        if (!fits(function, &signature->arguments.items[i], i < count ? shape[1 + i] : 'p')) return false;
    return fits(function, signature->results.items, shape[0]);
}

bool forbids_builtin(const Function *function, Text name) {
    for (const StringAttribute *attribute = function->global->attributes->function.strings; attribute;
         attribute = attribute->next) {
        Text key = attribute->key;
        if (text_is(key, "no-builtins") || (text_strip(&key, "no-builtin-") && text_equal(key, name))) return true;
    }
    return function->module->keeps_library_calls;
}

static const LibraryFunction *find_in_library(const Optimizer *o, const Inst *call, bool *is_checking) {
    const Inst *address = inst_at(o->g, list_of(o->function, call)[0]);
    const Global *callee = named_global(o->function, address);
    if (!callee || address->imm || callee->is_defined || !call->signature->is_builtin) return NULL;
    Text name = callee->name;
    *is_checking =
        name.size > sizeof "___chk" && text_starts_with(name, "__") && text_is(text_after(name, name.size - 4), "_chk");
    if (*is_checking) name = (Text){name.data + 2, name.size - 6};
    if (!text_starts_with(name, "mem") && !text_starts_with(name, "str") && !text_is(name, "bcmp")) return NULL;
    for (const LibraryFunction *known = library; known < library + COUNT_OF(library); known++)
        if (text_is(name, known->name) && has_shape(o->function, call->signature, known->shape, *is_checking))
            return forbids_builtin(o->function, name) || call->signature->tail_mark == TAIL_REQUIRED ? NULL : known;
    return NULL;
}

static Text string_at(const Optimizer *o, Value address) {
    Location location = location_at(o, address, 1);
    const Inst *base = inst_at(o->g, location.base);
    return named_global(o->function, base) ? read_string(o->program, base->ref.owner, location.offset) : (Text){0};
}

/* The call becomes the operation in place, so that it keeps its state of memory. */
static void become_block_operation(Graph *g, Value call, Op op, Value target, Value source, Value size) {
    if (op == OP_MEMSET) source = build_convert(building_before(g, call), OP_TRUNC, TYPE_I8, source);
    replace_value(g, call + 1, target);
    *inst_at(g, call) = (Inst){.op = (uint16_t)op, .arg = {target, source, size}};
}

static bool fold_writer(Optimizer *o, Value call, Routine routine, bool is_checking) {
    Graph *g = o->g;
    const Inst *inst = inst_at(g, call);
    const Value *arguments = list_of(o->function, inst) + 1;
    Value target = arguments[0], source = arguments[1], size = arguments[routine == STRCPY ? 0 : 2];
    Inst room = *inst_at(g, arguments[inst->count - 2]);
    if (routine == STRCPY) {
        Text text = string_at(o, source);
        if (!text.data) return false;
        size = add_integer(g, o->function->address_type, (int64_t)text.size + 1);
    }
    bool is_sure_to_fit =
        room.op == OP_CONST &&
        (room.imm == -1 || (is_integer(g, size) && (uint64_t)inst_at(g, size)->imm <= (uint64_t)room.imm));
    if (is_checking && !is_sure_to_fit) return false;
    static const Op operations[] = {
        [MEMCPY] = OP_MEMCPY, [MEMMOVE] = OP_MEMMOVE, [MEMSET] = OP_MEMSET, [STRCPY] = OP_MEMCPY};
    become_block_operation(g, call, operations[routine], target, source, size);
    return true;
}

/* False where the operands do not decide the result. Each string is followed by its NUL. */
static bool fold_reader(const Optimizer *o, const Value *arguments, Routine routine, int64_t *result) {
    Text first = routine == ONLY_READS ? (Text){0} : string_at(o, arguments[0]);
    if (!first.data) return false;
    *result = (int64_t)first.size;
    if (routine == STRLEN) return true;
    Text second = string_at(o, arguments[1]);
    uint64_t common = MIN(first.size, second.size) + 1, size = common;
    if (routine == MEMCMP)
        size = is_integer(o->g, arguments[2]) ? (uint64_t)inst_at(o->g, arguments[2])->imm : UINT64_MAX;
    if (!second.data || size > common) return false;
    int order = memcmp(first.data, second.data, size);
    *result = (order > 0) - (order < 0);
    return true;
}

/* It may be a NaN. */
static bool is_never_negative(const Graph *g, Value value, unsigned depth) {
    enum { DEEPEST_SUM = 6 };
    const Inst *inst = inst_at(g, value);
    if (depth == DEEPEST_SUM) return false;
    switch (inst->op) {
    case OP_CONST: return inst->imm >= 0;
    case OP_FABS:
    case OP_UITOFP: return true;
    case OP_FMUL: return operand_at(g, value, 0) == operand_at(g, value, 1);
    case OP_FMULADD:
        return operand_at(g, value, 0) == operand_at(g, value, 1) &&
               is_never_negative(g, operand_at(g, value, 2), depth + 1);
    case OP_FADD:
        return is_never_negative(g, operand_at(g, value, 0), depth + 1) &&
               is_never_negative(g, operand_at(g, value, 1), depth + 1);
    case OP_FPEXT:
    case OP_FPTRUNC: return is_never_negative(g, operand_at(g, value, 0), depth + 1);
    default: return false;
    }
}

/* Only the root of a negative number sets errno. */
static bool fold_root(Optimizer *o, Value call) {
    Graph *g = o->g;
    if (o->is_strict || !is_library_root(o->function, inst_at(g, call))) return false;
    Value x = list_of(o->function, inst_at(g, call))[1];
    if (!is_never_negative(g, x, 0)) return false;
    replace_value(g, call + 1, build_unary(building_before(g, call), OP_SQRT, x));
    remove_call(g, call);
    return true;
}

bool fold_library_call(Optimizer *o, Value call) {
    Graph *g = o->g;
    if (fold_root(o, call)) return true;
    bool is_checking = false;
    const LibraryFunction *known = find_in_library(o, inst_at(g, call), &is_checking);
    if (!known) return false;
    Signature *signature = inst_at(g, call)->signature;
    bool writes =
        known->routine == MEMCPY || known->routine == MEMMOVE || known->routine == MEMSET || known->routine == STRCPY;
    /* What a call promises not to write has no state of memory, and so cannot become a write. */
    if (writes)
        return !signature->landing_pad && may_write_anything(inst_at(g, call)) &&
               fold_writer(o, call, known->routine, is_checking);
    if (is_checking) return false;
    signature->hints |= PROMISE_NO_WRITES | PROMISE_ONLY_ARGUMENTS | PROMISE_RETURNS;
    signature->uncaptured |= known->uncaptured;
    signature->can_unwind = false;
    int64_t result = 0;
    if (!fold_reader(o, list_of(o->function, inst_at(g, call)) + 1, known->routine, &result)) return false;
    replace_value(g, call + 1, add_integer(g, type_at(g, call + 1), result));
    remove_call(g, call);
    return true;
}
