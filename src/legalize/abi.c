/* The ABI driver: gives each argument and result of a signature its register or its place on the stack, and keeps what
 * a variadic function needs. A convention (target/abi.h) lists its registers and has one short rule for a single value.
 * The walk over the values, the special registers, and the variadic save area are here, once for every target.
 *
 *     call @f(i64, double, ptr nest, i64)    =>    rdi, xmm0, r10, rsi    (with System V's x86-64 convention) */
#include "legalize/legalizer.h"

#include <assert.h>

static const CallingConvention *checked_convention(const Function *function, const Signature *signature) {
    const CallingConvention *convention = convention_of(function, signature);
    const char *environment = target_of(function)->abi->variadic_environment;
    if (signature->tail_mark == TAIL_REQUIRED && convention->refuses_musttail)
        fail(function->trap, "a musttail call with the convention %s is not supported",
             convention_name(function->arena, signature->convention));
    if (signature->is_variadic && convention->refuses_variadics)
        fail(function->trap, "a variadic function with the convention %s is not supported",
             convention_name(function->arena, signature->convention));
    Text triple = function->module->triple;
    if (signature->is_variadic && environment && triple.size && !text_contains(triple, environment))
        fail(function->trap, "variadic functions are supported only for this target's %s environment", environment);
    return convention;
}

/* The register that the convention sets aside for an argument with this one's attribute, or NO_REGISTER. */
static PhysReg special_register(const CallingConvention *convention, const Passing *passing) {
    if (LIKELY(!(passing->flags & (ATTR_SRET | ATTR_NEST | ATTR_SWIFTSELF))) || passing->flags & ATTR_BYVAL)
        return NO_REGISTER;
    if (passing->flags & ATTR_SRET) return convention->sret_register;
    return passing->flags & ATTR_NEST ? convention->nest_register : convention->swiftself_register;
}

/* Arguments that are popped are padded as llc does it: with the return address, they fill a multiple of 16 bytes. So a
 * tail call can trade one size for another, and leave the stack aligned. */
static uint64_t popped_size(const Function *function, uint64_t size) {
    const FrameModel *frame = target_of(function)->frame;
    return align_up(size + frame->return_address_size, function->module->stack_alignment) - frame->return_address_size;
}

void place_arguments(const Function *function, Signature *signature) {
    const CallingConvention *convention = checked_convention(function, signature);
    Placement placement = {.function = function, .signature = signature, .banks = convention->arguments};
    signature->stack_size = 0;
    for (uint32_t at = 0; at < signature->arguments.count;) {
        Passing *passing = &signature->arguments.items[at];
        passing->reg = special_register(convention, passing);
        if (passing->reg != NO_REGISTER) {
            at++;
            continue;
        }
        /* The convention may place several pieces at once. */
        uint32_t placed = convention->place_argument(&placement, passing);
        assert(placed);
        at += placed;
    }
    uint64_t size = align_up(signature->stack_size, store_size(function->address_type));
    signature->is_popped = convention->popping && pops_arguments(function, signature);
    if (UNLIKELY(signature->is_popped)) size = popped_size(function, size);
    signature->stack_size = (uint32_t)MAX(size, convention->least_stack_size);
    signature->count_register = signature->is_variadic ? convention->count_register : NO_REGISTER;
    memcpy(signature->registers_taken, placement.taken, sizeof placement.taken);
}

bool place_results(const Function *function, Signature *signature) {
    const CallingConvention *convention = convention_of(function, signature);
    Placement placement = {.function = function, .signature = signature, .banks = convention->results};
    FOR_EACH(passing, signature->results)
        if (!convention->place_result(&placement, passing)) return false;
    return true;
}

static const VariadicModel *variadics_of(const Function *function) {
    return convention_of(function, function->signature)->variadics;
}

static bool saves_bank(const Function *function, Bank bank) {
    const VariadicModel *model = variadics_of(function);
    if (!model->saved_types[bank] || !class_of(function, model->saved_types[bank])) return false;
    return bank == BANK_GENERAL || !model->obeys_noimplicitfloat || !(function_flags(function) & ATTR_NOIMPLICITFLOAT);
}

void list_variadic_registers(Function *function, PassingVector *registers) {
    const Signature *named = function->signature;
    const CallingConvention *convention = convention_of(function, named);
    const VariadicModel *model = convention->variadics;
    for (Bank bank = 0; bank < BANK_COUNT; bank++) {
        if (!saves_bank(function, bank)) continue;
        for (unsigned i = named->registers_taken[bank]; i < convention->arguments[bank].count; i++) {
            Passing *passing = add_passing(function->arena, registers, model->saved_types[bank], 0);
            passing->reg = convention->arguments[bank].items[i];
            passing->offset = (uint32_t)model->bank_offsets[bank] + i * store_size(passing->type);
        }
    }
    if (!function->has_musttail) return;
    PhysReg extra = model->forwarded_register;
    if (extra != NO_REGISTER && !passes_argument_in(named, extra))
        add_passing(function->arena, registers, model->forwarded_type, 0)->reg = extra;
    if (!model->shares_positions || !class_of(function, TYPE_F64)) return;
    const RegisterList *vectors = &convention->arguments[BANK_VECTOR];
    for (unsigned i = named->registers_taken[BANK_GENERAL]; i < vectors->count; i++)
        add_passing(function->arena, registers, TYPE_F64, 0)->reg = vectors->items[i];
}

/* By how much the save area may have to move up, on a stack that is less aligned than it. */
static unsigned variadic_slack(const Function *function) {
    unsigned wanted = variadics_of(function)->area_alignment;
    return saves_bank(function, BANK_VECTOR) ? wanted - MIN(wanted, function->module->stack_alignment) : 0;
}

Value build_variadic_area(Builder *b) {
    unsigned slack = variadic_slack(b->function);
    Value area = build_frame_address(b, b->function->variadic_slot, slack);
    return slack ? build_with_int(b, OP_AND, area, -(int64_t)variadics_of(b->function)->area_alignment) : area;
}

Value next_word_argument(Builder *b, Type type, Value list) {
    Type word = b->function->address_type;
    if (store_size(type) > store_size(word) || is_vector(type))
        fail(b->function->trap, "va_arg of %s is not supported", type_name(b->function->arena, type));
    Value address = build_load(b, word, list, 0, TEMPORARY_ACCESS);
    build_store(b, build_offset(b, address, store_size(word)), list, 0, TEMPORARY_ACCESS);
    return build_load(b, type, address, 0, TEMPORARY_ACCESS);
}

void save_variadic_registers(Builder *b, const PassingVector *registers, const Value *values) {
    Function *function = b->function;
    const VariadicModel *model = variadics_of(function);
    unsigned slack = variadic_slack(function);
    function->variadic_slot = INCOMING_SLOT;
    if (model->area_size)
        function->variadic_slot =
            add_slot(function, model->area_size + slack, model->area_alignment - slack, SLOT_PLAIN);
    Value area = build_variadic_area(b);
    for (uint32_t i = 0; i < registers->count; i++) {
        const Passing *passing = &registers->items[i];
        if (passing->reg == model->forwarded_register || !model->saved_types[bank_of(passing->type)]) continue;
        build_store(b, values[i], area, (uint64_t)(int32_t)passing->offset, aligned_to(model->list_alignment));
    }
}

Value legalize_variadic(Builder *b, const Inst *inst) {
    const VariadicModel *model = variadics_of(b->function);
    if (inst->op == OP_VA_ARG) return model->next_argument(b, inst->type, inst->arg[0]);
    if (inst->op == OP_VA_START)
        model->start_list(b, inst->arg[0]);
    else
        build_memcpy(b, inst->arg[0], inst->arg[1], model->list_size, aligned_to(model->list_alignment));
    return 0;
}
