#include "import/intrinsics.h"

enum { DEEPEST_FRAME = 4096 };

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

static Value expand_operation(Expansion *e) {
    Inst inst = {.op = (uint16_t)e->op, .type = e->type};
    for (unsigned i = 0; i < op_info(e->op)->operands; i++) inst.arg[i] = e->x[i];
    /* The padding of a vector must not raise exceptions. */
    return is_constrained(e->callee) ? build_each_lane(e->b, inst) : build(e->b, inst);
}

static Value expand_conversion(Expansion *e) {
    unsigned from = type_bits(type_of(e->b, e->x[0])), to = type_bits(e->type);
    require_shape(e, (e->op != OP_FPEXT || from < to) && (e->op != OP_FPTRUNC || from > to));
    return expand_operation(e);
}

static Value expand_nothing(Expansion *e) { return e->type == TYPE_VOID ? 0 : build_int(e->b, e->type, e->op); }
static Value expand_lifetime(Expansion *e) {
    if (!e->b->function->optimizes || !e->count || type_of(e->b, e->x[e->count - 1]) != e->b->function->address_type)
        return 0;
    return build(e->b, (Inst){.op = OP_LIFETIME, .attribute = (uint8_t)e->op, .arg = {e->x[e->count - 1]}});
}

static Value expand_identity(Expansion *e) { return e->x[0]; }

static Value expand_is_constant(Expansion *e) {
    require_shape(e, e->count == 1 && e->call->count == 1);
    e->front->has_constant_queries = true;
    Operand operand = e->call->arguments[0].operand;
    Operands leaves = front_leaves(e->front, &operand);
    bool is_known = true;
    for (uint32_t i = 0; i < leaves.count && is_known; i++) {
        Op op = def_of(e->b, leaves.items[i])->op;
        is_known = op == OP_CONST || op == OP_DATA || op == OP_UNDEF;
    }
    return build_int(e->b, e->type, is_known);
}

static Value expand_object_size(Expansion *e) {
    e->front->has_constant_queries = true;
    const Inst *address = def_of(e->b, e->x[0]);
    const Global *global = address->op == OP_SYMBOL && address->ref.kind == REF_GLOBAL
                               ? module_global(e->front->module, address->ref.owner)
                               : NULL;
    uint64_t size = 0;
    if (address->op == OP_FRAME)
        size = e->b->function->slots.items[address->ref.index].size;
    else if (global && global->kind == GLOBAL_VARIABLE && global->is_defined &&
             (has_local_linkage(global) || global->linkage == LINKAGE_EXTERNAL))
        size = global->type->size;
    else
        return build_int(e->b, e->type, immediate(e, 1) ? 0 : -1);
    return build_int(e->b, e->type, (uint64_t)address->imm < size ? (int64_t)size - address->imm : 0);
}

static Value expand_pointer_mask(Expansion *e) {
    return build_binary(e->b, OP_AND, e->x[0], build_resize(e->b, OP_ZEXT, e->type, e->x[1]));
}

static Value expand_load_relative(Expansion *e) {
    Builder *b = e->b;
    Value entry = build_binary(b, OP_ADD, e->x[0], build_resize(b, OP_SEXT, e->type, e->x[1]));
    return build_binary(b, OP_ADD, e->x[0],
                        build_resize(b, OP_SEXT, e->type, build_load(b, TYPE_I32, entry, 0, aligned_to(4))));
}

static Value expand_memory(Expansion *e) {
    uint32_t alignment = parameter_attributes(e->call->attributes, 0)->alignment;
    if (e->op == OP_MEMSET)
        require_shape(e, type_of(e->b, e->x[1]) == TYPE_I8);
    else
        alignment = MIN(alignment, parameter_attributes(e->call->attributes, 1)->alignment);
    int64_t known = 0;
    Value size = is_constant(e->b, e->x[2], &known)
                     ? build_size(e->b, (uint64_t)known & low_mask(type_bits(type_of(e->b, e->x[2]))))
                     : build_resize(e->b, OP_ZEXT, e->b->function->address_type, e->x[2]);
    uint8_t flags =
        (immediate(e, 3) ? INST_VOLATILE : 0) | (text_contains(e->callee->name, ".inline.") ? INST_INLINE : 0);
    return build(e->b, (Inst){.op = (uint16_t)e->op,
                              .attribute = (uint8_t)floor_log2(alignment),
                              .flags = flags,
                              .arg = {e->x[0], e->x[1], size}});
}

static Value expand_prefetch(Expansion *e) {
    if (!immediate(e, 3)) return 0; /* of instructions: only a hint */
    return build(e->b, (Inst){.op = OP_PREFETCH,
                              .attribute = (uint8_t)((immediate(e, 2) & 3) | (immediate(e, 1) ? 4 : 0)),
                              .arg = {e->x[0]}});
}

/* With -ftrap-function, each call of a trap names the function that stands for it. UBSan's passes the check's kind. */
static void call_trap_function(Expansion *e, Text name, bool stays_apart) {
    Function *function = e->b->function;
    Signature *signature = NEW(function->arena, Signature);
    signature->through_got = function->module->runtime_uses_got;
    signature->stays_apart = stays_apart;
    Value operands[2] = {build_symbol(e->b, name_ref(function, name), ACCESS_GOT)};
    if (e->op == OP_UBSAN_TRAP) {
        operands[1] = build_int(e->b, TYPE_I32, (uint8_t)immediate(e, 0));
        add_passing(function->arena, &signature->arguments, TYPE_I32, 0);
    }
    append_with_results(function, (Inst){.op = OP_CALL, .signature = signature}, operands,
                        1 + signature->arguments.count, &signature->results);
}

/* A trap that is `nomerge` is volatile, so that its address tells which check failed. */
static Value expand_trap(Expansion *e) {
    const Attributes *attributes = &e->call->attributes->function;
    bool stays_apart = (attributes->flags | e->callee->attributes->function.flags) & ATTR_NOMERGE;
    Text name = string_attribute(attributes, "trap-func-name");
    if (name.size) {
        call_trap_function(e, name, stays_apart);
        return 0;
    }
    uint8_t kind = e->op == OP_UBSAN_TRAP ? (uint8_t)immediate(e, 0) : 0;
    return build(e->b, (Inst){.op = (uint16_t)e->op, .attribute = kind, .flags = stays_apart ? INST_VOLATILE : 0});
}

static Value expand_stack(Expansion *e) {
    Function *function = e->b->function;
    if (e->op == OP_VA_START) {
        if (!function->signature->is_variadic)
            fail(e->front->trap, "va_start is used in a function that is not variadic");
        function->has_va_start = true;
    }
    function->has_dynamic_stack |= e->op == OP_STACK_RESTORE;
    function->needs_frame_pointer |= e->op == OP_SETJMP || e->op == OP_RETURN_SLOT;
    function->calls_setjmp |= e->op == OP_SETJMP;
    return expand_operation(e);
}

static Value expand_stack_guard(Expansion *e) {
    const Module *module = e->front->module;
    if (!has_own_guard(module)) return expand_operation(e);
    if (module->guard.reg.size)
        fail(e->front->trap, "llvm.stackguard is not supported with a guard at an offset from a register");
    Value address = build_symbol(e->b, name_ref(e->b->function, module->guard.symbol), ACCESS_GOT);
    return build_load(e->b, e->type, address, 0, (Access){.flags = INST_VOLATILE});
}

static Value expand_unwind_init(Expansion *e) {
    e->b->function->saves_all_registers = true;
    return 0;
}

/* On every target a frame record holds the caller's frame address, then the return address. `op` picks one. */
static Value expand_frame_walk(Expansion *e) {
    Builder *b = e->b;
    require_shape(e, (uint64_t)immediate(e, 0) <= DEEPEST_FRAME);
    b->function->needs_frame_pointer = true;
    Access access = aligned_to(store_size(e->type));
    Value frame = build_op(b, OP_FRAME_ADDRESS, e->type, 0, 0, 0);
    for (int64_t depth = immediate(e, 0); depth > 0; depth--) frame = build_load(b, e->type, frame, 0, access);
    return e->op ? build_unary(b, OP_PLAIN_ADDRESS, build_load(b, e->type, frame, store_size(e->type), access)) : frame;
}

static Value expand_incoming_area(Expansion *e) { return build_frame_address(e->b, INCOMING_SLOT, 0); }

static Value expand_type_id(Expansion *e) {
    const Inst *type = def_of(e->b, e->x[0]);
    require_shape(e, type->op == OP_SYMBOL || type->op == OP_CONST);
    return build_int(e->b, e->type, exception_type_id(e->b->function, type->op == OP_SYMBOL ? type->ref : (Ref){0}));
}

/* Reads or writes a named register, as empty assembly with that constraint would. */
static Value expand_register(Expansion *e) {
    Arena *arena = e->front->arena;
    bool writes = e->type == TYPE_VOID;
    InlineAsm *assembly = NEW(arena, InlineAsm);
    assembly->constraints =
        arena_format(arena, "%s{%.*s}", writes ? "" : "=", TEXT_ARG(e->call->arguments[0].metadata));
    Signature *signature = NEW(arena, Signature);
    signature->assembly = assembly;
    signature->pointee_types = NEW(arena, Type);
    PassingVector *passings = writes ? &signature->arguments : &signature->results;
    add_passing(arena, passings, writes ? type_of(e->b, e->x[0]) : e->type, 0);
    return append_with_results(e->b->function, (Inst){.op = OP_ASM, .signature = signature}, e->x, writes,
                               &signature->results);
}

/* A row's shape has a letter for the result, then one for each operand that is a value:
 *   v void  p pointer  i scalar integer  c constant  w i32  I integers  F floats  V vector  * anything simple
 *   = the result's type   1 the first operand's type   . and any further operands
 * In an operand, I and F also ask for the result's number of lanes. A result that is a pair is judged by its first. */
typedef struct Intrinsic {
    const char *name, *shape;
    Value (*expand)(Expansion *e);
    unsigned op;
} Intrinsic;

#define OPERATION(name, shape, op) \
    { name, shape, expand_operation, op }
#define HARMLESS(name) \
    { name, "v.", expand_nothing, 0 }
#define REDUCTION(name, shape, op) \
    { "vector.reduce." name, shape, expand_reduce, op }

static const Intrinsic intrinsics[] = {
    {"", "", NULL, 0},
    HARMLESS("assume"),
    HARMLESS("codeview.annotation"),
    HARMLESS("dbg"),
    HARMLESS("donothing"),
    HARMLESS("fake.use"),
    HARMLESS("invariant.end"),
    {"lifetime.start", "v.", expand_lifetime, 1},
    {"lifetime.end", "v.", expand_lifetime, 0},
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
    {"arithmetic.fence", "F=", expand_identity, 0},
    {"expect", "I=.", expand_identity, 0},
    {"launder.invariant.group", "p=", expand_identity, 0},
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
    {"ctlz", "I=c", expand_count, OP_CTLZ},
    {"cttz", "I=c", expand_count, OP_CTTZ},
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
    OPERATION("fmuladd", "F===", OP_FMULADD),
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
    {"fcmp", "IF1", expand_strict_compare, false},
    {"fcmps", "IF1", expand_strict_compare, true},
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
    {"vector.reduce.fadd", "F=V", expand_ordered_reduce, OP_FADD},
    {"vector.reduce.fmul", "F=V", expand_ordered_reduce, OP_FMUL},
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

    {"memcpy", "vppic", expand_memory, OP_MEMCPY},
    {"memmove", "vppic", expand_memory, OP_MEMMOVE},
    {"memset", "vpiic", expand_memory, OP_MEMSET},
    {"prefetch", "vpccc", expand_prefetch, 0},
    {"ubsantrap", "vc", expand_trap, OP_UBSAN_TRAP},
    {"trap", "v", expand_trap, OP_TRAP},
    {"debugtrap", "v", expand_trap, OP_DEBUG_TRAP},
    OPERATION("readcyclecounter", "i", OP_CYCLE_COUNTER),
    OPERATION("clear_cache", "vpp", OP_CLEAR_CACHE),
    OPERATION("thread.pointer", "p", OP_THREAD_POINTER),
    {"stackguard", "p", expand_stack_guard, OP_STACK_GUARD},
    OPERATION("stacksave", "p", OP_STACK_SAVE),
    OPERATION("va_copy", "vpp", OP_VA_COPY),
    OPERATION("eh.sjlj.longjmp", "vp", OP_LONGJMP),
    {"eh.sjlj.setjmp", "wp", expand_stack, OP_SETJMP},
    {"stackrestore", "vp", expand_stack, OP_STACK_RESTORE},
    {"va_start", "vp", expand_stack, OP_VA_START},
    {"addressofreturnaddress", "p", expand_stack, OP_RETURN_SLOT},
    {"frameaddress", "pc", expand_frame_walk, false},
    {"returnaddress", "pc", expand_frame_walk, true},
    {"eh.dwarf.cfa", "pc", expand_incoming_area, 0},
    {"eh.unwind.init", "v", expand_unwind_init, 0},
    {"eh.typeid.for", "wp", expand_type_id, 0},
    {"read_register", "i", expand_register, 0},
    {"read_volatile_register", "i", expand_register, 0},
    {"write_register", "vi", expand_register, 0},
    {"math", "F=", expand_math, OP_MATH}, /* the last two rows serve all of MATH_FUNCTIONS */
    {"math", "F==", expand_math, OP_MATH2},
};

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

static int math_function(const Global *global) {
    Text name = plain_name(global);
    return word_index(MATH_FUNCTIONS, text_split(&name, '.'));
}

void resolve_intrinsic(Global *global) {
    Text name = plain_name(global);
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (starts_with_name(name, lookalikes[i])) return;
    for (size_t i = 1; name.size && i < COUNT_OF(intrinsics) - 2; i++)
        if (intrinsics[i].name[0] == name.data[0] && starts_with_name(name, intrinsics[i].name) &&
            strlen(intrinsics[i].name) > strlen(intrinsics[global->intrinsic].name))
            global->intrinsic = (uint16_t)i;
    int math = math_function(global);
    if (math >= 0) global->intrinsic = (uint16_t)(COUNT_OF(intrinsics) - (math < BINARY_MATH_FUNCTIONS ? 1 : 2));
}

Value expand_math(Expansion *e) {
    return build(e->b, (Inst){.op = (uint16_t)e->op,
                              .attribute = (uint8_t)math_function(e->callee),
                              .type = e->type,
                              .arg = {e->x[0], e->x[1]}});
}

bool intrinsic_reads_metadata(const Global *global) {
    return intrinsics[global->intrinsic].expand == expand_register ||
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
    default: return is_simple(type);
    }
}

static void check_shape(const Expansion *e, const char *shape) {
    require_shape(e, fits_letter(e, *shape++, e->type, 0));
    unsigned i = 0;
    for (; shape[i] && shape[i] != '.'; i++)
        require_shape(e, i < e->count && fits_letter(e, shape[i], type_of(e->b, e->x[i]), e->x[i]));
    require_shape(e, shape[i] || i == e->count);
}

/* One with several results takes an extra operand: the address at which it stores them. Its attribute is then the
 * logarithm of the width of their lanes. */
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

Operand front_intrinsic(Front *front, const Global *callee, const Call *call) {
    const Intrinsic *row = &intrinsics[callee->intrinsic];
    const SourceType *result = call->type->element;
    const Leaf *leaves = result->type == TYPE_VOID ? NULL : list_leaves(front->arena, result);
    Expansion e = {.front = front, .b = &front->builder, .callee = callee, .call = call, .op = row->op};
    if (leaves && result->leaves) e.type = without_pointers(leaves[0].type);
    Value few[USUAL_INTRINSIC_OPERANDS] = {0};
    e.x = call->count < COUNT_OF(few) ? few : NEW_ARRAY(front->arena, Value, call->count + 1);
    if (callee->target_op) require_shape(&e, call->count < COUNT_OF(few));
    for (uint32_t i = 0; i < call->count; i++)
        if (call->arguments[i].operand.type != TYPE_METADATA) e.x[e.count++] = call->arguments[i].operand.value;
    if (callee->target_op) return target_intrinsic(&e);

    check_shape(&e, row->shape);
    Value value = row->expand(&e);
    if (!leaves) return (Operand){0};
    require_shape(&e, result->leaves == (e.second ? 2 : 1) && type_of(e.b, value) == e.type);
    require_shape(&e, !e.second || type_of(e.b, e.second) == without_pointers(leaves[1].type));
    /* A copy with an effect keeps the operation in its place, used or not. */
    if (is_constrained(callee))
        value = build(e.b, (Inst){.op = OP_COPY, .flags = INST_VOLATILE, .type = e.type, .arg = {value}});
    return front_gather(front, result, (Value[]){value, e.second});
}
