/* The table of the intrinsics that all targets share, and the path of a call through it.
 *
 * resolve_intrinsic finds a declaration's row once for the module. For each call, front_intrinsic checks the operands
 * against the row's shape and runs its expander, which builds ordinary operations:
 *
 *     %r = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 %n)    becomes    r = rotl x, n
 *
 * The expanders are in the intrinsics_*.c files. An intrinsic of one target mostly has no row, and becomes that
 * target's operation. A target may also have rows of its own, which are numbered after these. */
#include "import/intrinsics.h"

#include <assert.h>

void require_shape(const Expansion *e, bool holds) {
    if (!holds) fail(e->front->trap, "%.*s is called with the wrong types or operands", TEXT_ARG(e->callee->name));
}

Value build_each_lane(Builder *b, Inst inst) {
    if (!is_vector(inst.type)) return build(b, inst);
    Value result = build_undef(b, inst.type);
    for (unsigned lane = 0; lane < type_lanes(inst.type); lane++) {
        Inst scalar = inst;
        scalar.type = element_of(inst.type);
        for (unsigned i = 0; i < op_info(inst.op)->operands; i++)
            if (is_vector(type_of(b, inst.arg[i]))) scalar.arg[i] = build_extract(b, inst.arg[i], lane);
        result = build_insert(b, result, build(b, scalar), lane);
    }
    return result;
}

static bool is_constrained(const Global *global) {
    return text_starts_with(global->name, "llvm.experimental.constrained.");
}

Value expand_operation(Expansion *e) {
    Inst inst = {.op = (uint16_t)e->op, .type = e->type};
    for (unsigned i = 0; i < op_info(e->op)->operands; i++) inst.arg[i] = e->x[i];
    /* The legalizer may pad a vector with more lanes, which must not raise exceptions that the program can see. */
    return is_constrained(e->callee) ? build_each_lane(e->b, inst) : build(e->b, inst);
}

static Value expand_multiply_add(Expansion *e) {
    if (!e->b->function->global->options->rounds_products) return expand_operation(e);
    Inst product = {.op = OP_FMUL, .type = e->type, .arg = {e->x[0], e->x[1]}};
    e->x[0] = is_constrained(e->callee) ? build_each_lane(e->b, product) : build(e->b, product);
    e->x[1] = e->x[2];
    e->op = OP_FADD;
    return expand_operation(e);
}

static Value expand_conversion(Expansion *e) {
    unsigned from = type_bits(type_of(e->b, e->x[0]));
    unsigned to = type_bits(e->type);
    assert(e->op == OP_FPEXT || e->op == OP_FPTRUNC);
    require_shape(e, e->op == OP_FPEXT ? from < to : from > to);
    return expand_operation(e);
}

#define OPERATION(name, shape, op) \
    { name, shape, expand_operation, op }
#define HARMLESS(name) \
    { name, "v.", expand_nothing, 0 }
#define REDUCTION(name, shape, op) \
    { "vector.reduce." name, shape, expand_reduce, op }

static const Intrinsic intrinsics[] = {
    {"", "", NULL, 0}, /* row 0 stands for no intrinsic */
    {"assume", "v.", expand_assume, 0},
    HARMLESS("codeview.annotation"),
    HARMLESS("dbg"),
    HARMLESS("donothing"),
    HARMLESS("fake.use"),
    HARMLESS("invariant.end"),
    {"lifetime.start", "v.", expand_lifetime, LIFETIME_STARTS},
    {"lifetime.end", "v.", expand_lifetime, LIFETIME_ENDS},
    HARMLESS("noalias.scope.decl"),
    HARMLESS("pcmarker"),
    HARMLESS("pseudoprobe"),
    HARMLESS("sideeffect"),
    HARMLESS("va_end"),
    HARMLESS("var.annotation"),
    {"invariant.start", "p.", expand_nothing, 0},
    {"get.dynamic.area.offset", "i", expand_nothing, 0},
    {"allow.runtime.check", "i.", expand_nothing, 1},
    {"allow.ubsan.check", "i.", expand_nothing, 1},
    {"widenable.condition", "i", expand_nothing, 1},
    {"annotation", "*=.", expand_identity, 0},
    OPERATION("arithmetic.fence", "F=", OP_FREEZE), /* which no pass looks through */
    {"expect", "I=.", expand_expect, 0},
    {"launder.invariant.group", "p=", expand_identity, 0},
    {"invariant.group.barrier", "p=", expand_identity, 0},
    {"strip.invariant.group", "p=", expand_identity, 0},
    {"ptr.annotation", "p=.", expand_identity, 0},
    {"ssa.copy", "*=", expand_identity, 0},
    {"threadlocal.address", "p=", expand_identity, 0},
    {"is.constant", "i.", expand_is_constant, 0},
    {"objectsize", "ipc.", expand_object_size, 0},
    {"ptrmask", "*=I", expand_pointer_mask, 0},
    {"load.relative", "ppi", expand_load_relative, 0},

    OPERATION("abs", "I=c", OP_ABS),
    OPERATION("smin", "I==", OP_SMIN),
    OPERATION("smax", "I==", OP_SMAX),
    OPERATION("umin", "I==", OP_UMIN),
    OPERATION("umax", "I==", OP_UMAX),
    OPERATION("ctpop", "I=", OP_CTPOP),
    OPERATION("bitreverse", "I=", OP_BITREVERSE),
    OPERATION("clmul", "I==", OP_CLMUL),
    OPERATION("uadd.sat", "I==", OP_UADD_SAT),
    OPERATION("sadd.sat", "I==", OP_SADD_SAT),
    OPERATION("usub.sat", "I==", OP_USUB_SAT),
    OPERATION("ssub.sat", "I==", OP_SSUB_SAT),
    OPERATION("ushl.sat", "I==", OP_USHL_SAT),
    OPERATION("sshl.sat", "I==", OP_SSHL_SAT),
    {"bswap", "I=", expand_count, OP_BSWAP},
    {"ctlz", "I=.", expand_count, OP_CTLZ},
    {"cttz", "I=.", expand_count, OP_CTTZ},
    {"fshl", "I===", expand_funnel_shift, OP_FSHL},
    {"fshr", "I===", expand_funnel_shift, OP_FSHR},
    {"uadd.with.overflow", "I==", expand_overflow, OP_UADD_OVERFLOW},
    {"sadd.with.overflow", "I==", expand_overflow, OP_SADD_OVERFLOW},
    {"usub.with.overflow", "I==", expand_overflow, OP_USUB_OVERFLOW},
    {"ssub.with.overflow", "I==", expand_overflow, OP_SSUB_OVERFLOW},
    {"umul.with.overflow", "I==", expand_overflow, OP_UMUL_OVERFLOW},
    {"smul.with.overflow", "I==", expand_overflow, OP_SMUL_OVERFLOW},
    {"ucmp", "II1", expand_three_way_compare, ICMP_ULT},
    {"scmp", "II1", expand_three_way_compare, ICMP_SLT},
    {"umul.fix", "I==c", expand_fixed_point, 0},
    {"smul.fix", "I==c", expand_fixed_point, FIXED_SIGNED},
    {"umul.fix.sat", "I==c", expand_fixed_point, FIXED_SATURATING},
    {"smul.fix.sat", "I==c", expand_fixed_point, FIXED_SIGNED | FIXED_SATURATING},
    {"udiv.fix", "I==c", expand_fixed_point, FIXED_DIVIDE},
    {"sdiv.fix", "I==c", expand_fixed_point, FIXED_DIVIDE | FIXED_SIGNED},
    {"udiv.fix.sat", "I==c", expand_fixed_point, FIXED_DIVIDE | FIXED_SATURATING},
    {"sdiv.fix.sat", "I==c", expand_fixed_point, FIXED_DIVIDE | FIXED_SIGNED | FIXED_SATURATING},

    OPERATION("fadd", "F==", OP_FADD),
    OPERATION("fsub", "F==", OP_FSUB),
    OPERATION("fmul", "F==", OP_FMUL),
    OPERATION("fdiv", "F==", OP_FDIV),
    OPERATION("frem", "F==", OP_FREM),
    OPERATION("fabs", "F=", OP_FABS),
    OPERATION("copysign", "F==", OP_COPYSIGN),
    OPERATION("sqrt", "F=", OP_SQRT),
    OPERATION("fma", "F===", OP_FMA),
    {"fmuladd", "F===", expand_multiply_add, OP_FMULADD},
    OPERATION("minnum", "F==", OP_MINNUM),
    OPERATION("maxnum", "F==", OP_MAXNUM),
    OPERATION("minimum", "F==", OP_MINIMUM),
    OPERATION("maximum", "F==", OP_MAXIMUM),
    OPERATION("minimumnum", "F==", OP_MINIMUMNUM),
    OPERATION("maximumnum", "F==", OP_MAXIMUMNUM),
    OPERATION("floor", "F=", OP_FLOOR),
    OPERATION("ceil", "F=", OP_CEIL),
    OPERATION("trunc", "F=", OP_FTRUNC),
    OPERATION("rint", "F=", OP_RINT),
    OPERATION("nearbyint", "F=", OP_NEARBYINT),
    OPERATION("round", "F=", OP_ROUND),
    OPERATION("roundeven", "F=", OP_ROUNDEVEN),
    OPERATION("canonicalize", "F=", OP_CANONICALIZE),
    OPERATION("fptosi", "IF", OP_FPTOSI),
    OPERATION("fptoui", "IF", OP_FPTOUI),
    OPERATION("sitofp", "FI", OP_SITOFP),
    OPERATION("uitofp", "FI", OP_UITOFP),
    OPERATION("fptosi.sat", "IF", OP_FPTOSI_SAT),
    OPERATION("fptoui.sat", "IF", OP_FPTOUI_SAT),
    {"fpext", "FF", expand_conversion, OP_FPEXT},
    {"fptrunc", "FF", expand_conversion, OP_FPTRUNC},
    {"fcmp", "IF1", expand_strict_compare, COMPARE_QUIETLY},
    {"fcmps", "IF1", expand_strict_compare, COMPARE_SIGNALLING},
    {"powi", "F=*", expand_with_exponent, OP_POWI},
    {"ldexp", "F=*", expand_with_exponent, OP_LDEXP},
    {"frexp", "F=", expand_two_results, OP_FREXP},
    {"modf", "F=", expand_two_results, OP_MODF},
    {"sincos", "F=", expand_two_results, OP_MATH},
    {"lrint", "IF", expand_to_integer, OP_RINT},
    {"llrint", "IF", expand_to_integer, OP_RINT},
    {"lround", "IF", expand_to_integer, OP_ROUND},
    {"llround", "IF", expand_to_integer, OP_ROUND},
    {"is.fpclass", "IFc", expand_float_class, 0},
    {"convert.to.fp16", "iF", expand_fp16, OP_FPTRUNC},
    {"convert.from.fp16", "FI", expand_fp16, OP_FPEXT},
    OPERATION("get.rounding", "w", OP_GET_ROUNDING),
    OPERATION("flt.rounds", "w", OP_GET_ROUNDING),
    OPERATION("set.rounding", "vw", OP_SET_ROUNDING),
    {"get.fpenv", "i", expand_get_float_state, FLOAT_ENVIRONMENT},
    {"set.fpenv", "vi", expand_set_float_state, FLOAT_ENVIRONMENT},
    {"reset.fpenv", "v", expand_set_float_state, FLOAT_ENVIRONMENT},
    {"get.fpmode", "i", expand_get_float_state, FLOAT_MODES},
    {"set.fpmode", "vi", expand_set_float_state, FLOAT_MODES},
    {"reset.fpmode", "v", expand_set_float_state, FLOAT_MODES},

    REDUCTION("add", "IV", OP_ADD),
    REDUCTION("mul", "IV", OP_MUL),
    REDUCTION("and", "IV", OP_AND),
    REDUCTION("or", "IV", OP_OR),
    REDUCTION("xor", "IV", OP_XOR),
    REDUCTION("smin", "IV", OP_SMIN),
    REDUCTION("smax", "IV", OP_SMAX),
    REDUCTION("umin", "IV", OP_UMIN),
    REDUCTION("umax", "IV", OP_UMAX),
    REDUCTION("fmin", "FV", OP_MINNUM),
    REDUCTION("fmax", "FV", OP_MAXNUM),
    REDUCTION("fminimum", "FV", OP_MINIMUM),
    REDUCTION("fmaximum", "FV", OP_MAXIMUM),
    {"vector.partial.reduce.add", "V=V", expand_partial_reduce, OP_ADD},
    {"vector.partial.reduce.fadd", "V=V", expand_partial_reduce, OP_FADD},
    {"vector.reduce.fadd", "F=V", expand_ordered_reduce, OP_FADD},
    {"vector.reduce.fmul", "F=V", expand_ordered_reduce, OP_FMUL},
    {"vector.reduce.v2.fadd", "F=V", expand_ordered_reduce, OP_FADD},
    {"vector.reduce.v2.fmul", "F=V", expand_ordered_reduce, OP_FMUL},
    {"masked.load", "Vp**.", expand_masked_load, MASKED_CONSECUTIVE},
    {"masked.gather", "VV**.", expand_masked_load, MASKED_SCATTERED},
    {"masked.expandload", "VpV=", expand_masked_load, MASKED_PACKED},
    {"masked.store", "vVp*.", expand_masked_store, MASKED_CONSECUTIVE},
    {"masked.scatter", "vVV*.", expand_masked_store, MASKED_SCATTERED},
    {"masked.compressstore", "vVpV", expand_masked_store, MASKED_PACKED},
    {"vector.compress", "V=V=", expand_compress, 0},
    {"vector.reverse", "V=", expand_permutation, PERMUTE_REVERSE},
    {"vector.splice", "V==c", expand_permutation, PERMUTE_SPLICE},
    {"vector.splice.right", "V==c", expand_permutation, PERMUTE_SPLICE_RIGHT},
    {"vector.extract", "VVc", expand_permutation, PERMUTE_EXTRACT},
    {"vector.insert", "V=Vc", expand_permutation, PERMUTE_INSERT},
    {"vector.interleave2", "VV1", expand_permutation, PERMUTE_INTERLEAVE},
    {"vector.deinterleave2", "VV", expand_permutation, PERMUTE_DEINTERLEAVE},
    {"stepvector", "I", expand_lane_numbers, 0},
    {"get.active.lane.mask", "Vi1", expand_active_lanes, 0},
    {"cttz.elts", "iVc", expand_first_set_lane, 0},

    {"memcpy", "vppic.", expand_memory_block, OP_MEMCPY},
    {"memmove", "vppic.", expand_memory_block, OP_MEMMOVE},
    {"memset", "vpiic.", expand_memory_block, OP_MEMSET},
    {"prefetch", "vpccc", expand_prefetch, 0},
    {"ubsantrap", "vc", expand_trap_intrinsic, OP_UBSAN_TRAP},
    {"trap", "v", expand_trap_intrinsic, OP_TRAP},
    {"debugtrap", "v", expand_trap_intrinsic, OP_DEBUG_TRAP},
    OPERATION("readcyclecounter", "i", OP_CYCLE_COUNTER),
    OPERATION("clear_cache", "vpp", OP_CLEAR_CACHE),
    OPERATION("thread.pointer", "p", OP_THREAD_POINTER),
    {"stackguard", "p", expand_stack_guard, OP_STACK_GUARD},
    OPERATION("stacksave", "p", OP_STACK_SAVE),
    OPERATION("stackaddress", "p", OP_STACK_SAVE),
    OPERATION("va_copy", "vpp", OP_VA_COPY),
    OPERATION("eh.sjlj.longjmp", "vp", OP_LONGJMP),
    {"eh.sjlj.setjmp", "wp", expand_stack_operation, OP_SETJMP},
    {"stackrestore", "vp", expand_stack_operation, OP_STACK_RESTORE},
    {"va_start", "vp", expand_stack_operation, OP_VA_START},
    {"addressofreturnaddress", "p", expand_stack_operation, OP_RETURN_SLOT},
    {"frameaddress", "pc", expand_frame_walk, WALK_TO_FRAME},
    {"returnaddress", "pc", expand_frame_walk, WALK_TO_RETURN_ADDRESS},
    {"eh.dwarf.cfa", "pc", expand_incoming_area, 0},
    {"init.trampoline", "vppp", expand_trampoline, 0},
    {"adjust.trampoline", "p=", expand_identity, 0},
    {"eh.unwind.init", "v", expand_unwind_init, 0},
    {"eh.return", "vip", expand_eh_return, 0},
    {"eh.typeid.for", "wp", expand_type_id, 0},
    {"read_register", "i", expand_named_register, 0},
    {"read_volatile_register", "i", expand_named_register, 0},
    {"write_register", "vi", expand_named_register, 0},
    {"math", "F=", expand_math, OP_MATH}, /* the last two rows serve all of MATH_FUNCTIONS */
    {"math", "F==", expand_math, OP_MATH2},
};

enum { UNARY_MATH_ROW = COUNT_OF(intrinsics) - 2, BINARY_MATH_ROW };

/* Each starts with the name of a row, but means something else. */
static const char *const lookalikes[] = {"memcpy.element", "memmove.element", "memset.element",
                                         "memset.pattern", "fptrunc.round",   "vector.extract.last"};

static bool starts_with_name(Text name, const char *prefix) {
    return text_strip(&name, prefix) && (!name.size || name.data[0] == '.');
}

static Text plain_name(const Global *global) {
    Text name = global->name;
    text_strip(&name, "llvm.");
    text_strip(&name, "experimental.");
    text_strip(&name, "constrained.");
    return name;
}

/* The intrinsic's place among MATH_FUNCTIONS, or -1. */
static int math_function(const Global *global) {
    Text name = plain_name(global);
    return word_index(MATH_FUNCTIONS, text_split(&name, '.'));
}

static const Intrinsic *row_of(const Module *module, const Global *global) {
    if (global->intrinsic < COUNT_OF(intrinsics)) return &intrinsics[global->intrinsic];
    return &module->target->lowering->expanded_intrinsics[global->intrinsic - COUNT_OF(intrinsics)];
}

/* The target's own row for the intrinsic, or null. */
static const Intrinsic *find_target_row(const Module *module, Text name) {
    for (const Intrinsic *row = module->target->lowering->expanded_intrinsics; row && row->name; row++)
        if (starts_with_name(name, row->name)) return row;
    return NULL;
}

bool is_declared_as_expanded(const Module *module, const Global *global) {
    const Intrinsic *row = find_target_row(module, plain_name(global));
    return row && strlen(row->shape) == 1 + global->type->count;
}

void resolve_intrinsic(const Module *module, Global *global) {
    Text name = plain_name(global);
    if (!name.size) return;
    const Intrinsic *own = find_target_row(module, name);
    if (own) {
        global->intrinsic =
            (uint16_t)(COUNT_OF(intrinsics) + (size_t)(own - module->target->lowering->expanded_intrinsics));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (starts_with_name(name, lookalikes[i])) return;
    /* The longest name wins, as "fptosi.sat" does over "fptosi". */
    for (size_t i = 1; i < UNARY_MATH_ROW; i++) {
        const char *candidate = intrinsics[i].name;
        if (candidate[0] != name.data[0] || !starts_with_name(name, candidate)) continue;
        if (strlen(candidate) > strlen(intrinsics[global->intrinsic].name)) global->intrinsic = (uint16_t)i;
    }
    int math = math_function(global);
    if (math >= 0) global->intrinsic = math < BINARY_MATH_FUNCTIONS ? BINARY_MATH_ROW : UNARY_MATH_ROW;
}

Value expand_math(Expansion *e) {
    return build(e->b, (Inst){.op = (uint16_t)e->op,
                              .attribute = (uint8_t)math_function(e->callee),
                              .type = e->type,
                              .arg = {e->x[0], e->x[1]}});
}

bool intrinsic_reads_metadata(const Global *global) {
    if (global->intrinsic >= COUNT_OF(intrinsics)) return false;
    return intrinsics[global->intrinsic].expand == expand_named_register ||
           intrinsics[global->intrinsic].expand == expand_strict_compare;
}

static bool fits_letter(const Expansion *e, char letter, Type type, Value value) {
    bool same_lanes = with_bits(type, 1) == with_bits(e->type, 1);
    switch (letter) {
    case 'v': return type == TYPE_VOID;
    case 'p': return type == e->b->function->address_type;
    case 'i': return is_scalar_int(type);
    case 'c': return is_scalar_int(type) && def_of(e->b, value)->op == OP_CONST;
    case 'w': return type == TYPE_I32;
    case 'I': return is_int(type) && same_lanes;
    case 'F': return is_float(type) && same_lanes;
    case 'V': return is_vector(type);
    case '=': return type == e->type;
    case '1': return type == type_of(e->b, e->x[0]);
    default: assert(letter == '*'); return is_simple(type);
    }
}

static void check_shape(const Expansion *e, const char *shape) {
    require_shape(e, fits_letter(e, shape[0], e->type, 0));
    const char *letters = shape + 1;
    unsigned i = 0;
    for (; letters[i] && letters[i] != '.'; i++)
        require_shape(e, i < e->count && fits_letter(e, letters[i], type_of(e->b, e->x[i]), e->x[i]));
    require_shape(e, letters[i] == '.' || i == e->count);
}

/* Builds the target's own operation. One with several results takes an extra operand: the address at which it stores
 * them. Its attribute is then the logarithm of the width of their lanes. */
static Operand target_intrinsic(Expansion *e) {
    const SourceType *result = e->call->type->element;
    Inst inst = {
        .op = e->callee->target_op, .type = e->type, .flags = e->callee->target_op_has_effect ? INST_VOLATILE : 0};
    for (unsigned i = 0; i < e->count; i++) require_shape(e, is_simple(type_of(e->b, e->x[i])));
    if (!is_aggregate(result)) {
        Value value = build_list(e->b, inst, e->x, e->count);
        return result->type == TYPE_VOID ? (Operand){0} : (Operand){value, result->type};
    }
    Operand results = {build_temporary(e->b, result->size), e->front->pointer};
    e->x[e->count++] = results.value;
    build_list(e->b,
               (Inst){.op = inst.op, .attribute = (uint8_t)floor_log2(type_bits(e->type)), .flags = INST_VOLATILE},
               e->x, e->count);
    return front_load(e->front, result, results, (MemoryAccess){.alignment = 8});
}

/* An operation that the runtime does may become a jump there, unless the call forbids that. One on memory also needs
 * the promise of a `tail` mark, since its addresses may lie in the frame. */
static bool must_stay_a_call(const Intrinsic *row, const Call *call) {
    if (row->expand == expand_memory_block) return !permits_jump(call->tail_mark);
    return call->tail_mark == TAIL_FORBIDDEN;
}

Operand front_intrinsic(Front *front, const Global *callee, const Call *call) {
    const Intrinsic *row = row_of(front->module, callee);
    const SourceType *result = call->type->element;
    const Leaf *leaves = result->type == TYPE_VOID ? NULL : list_leaves(front->arena, result);
    Expansion e = {.front = front, .b = &front->builder, .callee = callee, .call = call, .op = row->op};
    if (leaves && result->leaves) e.type = without_pointers(leaves[0].type);
    Value few[USUAL_INTRINSIC_OPERANDS] = {0};
    e.x = call->count < COUNT_OF(few) ? few : NEW_ARRAY(front->arena, Value, call->count + 1);
    if (callee->target_op) require_shape(&e, call->count < COUNT_OF(few));
    bool has_segment = segment_of(result->type);
    for (uint32_t i = 0; i < call->count; i++) {
        Operand operand = call->arguments[i].operand;
        if (operand.type != TYPE_METADATA) e.x[e.count++] = operand.value;
        has_segment |= segment_of(operand.type) != 0;
    }
    if (UNLIKELY(has_segment) && row->expand != expand_pointer_mask) {
        if (row->expand != expand_memory_block || row->op == OP_MEMMOVE)
            fail(front->trap, "%.*s is not supported with a pointer into a segment", TEXT_ARG(callee->name));
        check_shape(&e, row->shape);
        segment_block(front, call->arguments[0].operand, call->arguments[1].operand, e.x[2], row->op == OP_MEMSET);
        return (Operand){0};
    }
    if (callee->target_op) return target_intrinsic(&e);

    check_shape(&e, row->shape);
    Value first_built = e.b->function->insts.count;
    Value value = row->expand(&e);
    for (Value at = first_built; call->fast_math && at < e.b->function->insts.count; at++)
        front_mark_fast_math(front, (Operand){at, type_of(e.b, at)}, call->fast_math);
    if (must_stay_a_call(row, call)) block_of(e.b->function, e.b->block)->kept_calls_end = e.b->function->insts.count;
    if (!leaves) return (Operand){0};
    require_shape(&e, result->leaves == (e.second ? 2 : 1) && type_of(e.b, value) == e.type);
    require_shape(&e, !e.second || type_of(e.b, e.second) == without_pointers(leaves[1].type));
    /* A copy with an effect keeps the operation in its place, used or not. */
    if (is_constrained(callee))
        value = build(e.b, (Inst){.op = OP_COPY, .flags = INST_VOLATILE, .type = e.type, .arg = {value}});
    return front_gather(front, result, (Value[]){value, e.second});
}
