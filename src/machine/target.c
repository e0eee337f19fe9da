/* Questions about a target that shared code answers from its parts. */
#include "machine/target.h"

#include <assert.h>

static unsigned find_exact_operation(const Isa *isa, Text name) {
    for (unsigned low = 0, high = isa->operation_count; low < high;) {
        unsigned middle = (low + high) / 2;
        const char *candidate = isa_string(isa, isa->operations[middle].name);
        if (text_is(name, candidate)) return OP_TARGET + middle;
        if (strncmp(candidate, name.data, name.size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* As in i32, f64, bf16, p0 or v4i16. */
static bool is_mangled_type(Text word) {
    return (text_strip(&word, "bf") || text_strip(&word, "i") || text_strip(&word, "f") || text_strip(&word, "p") ||
            text_strip(&word, "v")) &&
           word.size && is_digit(word.data[0]);
}

unsigned find_target_operation(const Target *target, Text name) {
    for (;;) {
        unsigned op = find_exact_operation(target->isa, name);
        const char *dot = memrchr(name.data, '.', name.size);
        if (op || !dot || !is_mangled_type(text_between(dot + 1, name.data + name.size))) return op;
        name = text_between(name.data, dot);
    }
}

const char *operation_name(const Target *target, unsigned op) {
    return op < OP_TARGET ? op_name(op) : isa_string(target->isa, target->isa->operations[op - OP_TARGET].name);
}

Text apply_features(const Isa *isa, Text list, FeatureSet *features) {
    Text unknown = {0};
    while (list.size) {
        Text name = text_trim(text_split(&list, ','));
        bool removes = text_strip(&name, "-");
        text_strip(&name, "+");
        unsigned index = 0;
        while (index < isa->feature_count && !text_is(name, isa->features[index].name)) index++;
        if (index == isa->feature_count) {
            if (!unknown.size) unknown = name;
        } else if (!removes) {
            *features |= isa->features[index].implies;
        } else {
            for (unsigned other = 0; other < isa->feature_count; other++)
                if (isa->features[other].implies >> index & 1) *features &= ~((FeatureSet)1 << other);
        }
    }
    return unknown;
}

unsigned first_mnemonic(const Isa *isa, Text text) {
    unsigned low = 0;
    for (unsigned high = isa->mnemonic_count; low < high;) {
        unsigned middle = (low + high) / 2;
        if (strncmp(isa_string(isa, isa->mnemonics[middle].text), text.data, text.size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const CallingConvention *convention_of(const Function *function, const Signature *signature) {
    for (const KnownConvention *known = target_of(function)->abi->conventions; known->rules; known++) {
        if (known->number != signature->convention) continue;
        return UNLIKELY(known->rules->if_variadic) && signature->is_variadic ? known->rules->if_variadic : known->rules;
    }
    fail(function->trap, "the calling convention %s is not supported",
         convention_name(function->arena, signature->convention));
}

static RegSet registers_of(const PassingVector *passings) {
    RegSet registers = 0;
    FOR_EACH(passing, *passings)
        if (passing->reg < STACKED_REGISTER) registers |= REG_BIT(passing->reg);
    return registers;
}

RegSet preserved_registers(const Function *function, const Signature *signature) {
    const CallingConvention *convention = convention_of(function, signature);
    RegSet preserved = convention->preserved | function->global->options->saved_registers;
    if (UNLIKELY(convention->uses_up_arguments)) preserved &= ~registers_of(&signature->arguments);
    return preserved & ~registers_of(&signature->results);
}

bool pops_arguments(const Function *function, const Signature *signature) {
    if (LIKELY(signature->convention == CONVENTION_C) || signature->is_variadic) return false;
    Popping popping = convention_of(function, signature)->popping;
    return popping == POPS_ALWAYS || (popping == POPS_WITH_TAILCALLOPT && function->module->guarantees_tail_calls);
}

bool promises_tail_calls(const Function *function) {
    return function->signature->convention == CONVENTION_GHC || pops_arguments(function, function->signature);
}

RegSet clobbered_registers(const Function *function, const Signature *signature) {
    const Abi *abi = target_of(function)->abi;
    if (LIKELY(signature->convention == CONVENTION_C)) return abi->call_clobbers;
    assert(abi->conventions[0].number == CONVENTION_C);
    return abi->call_clobbers | (abi->conventions[0].rules->preserved & ~preserved_registers(function, signature));
}

bool place_in_any_general(Placement *placement, unsigned first, unsigned count, Passing *passing) {
    placement->taken[BANK_GENERAL] = placement->banks[BANK_GENERAL].count;
    if (!is_scalar_int(passing->type)) return false;
    bool has_register = give_free_register(placement, BANK_GENERAL, first, count, passing);
    if (has_register && passing->flags & ATTR_BYVAL) {
        passing->copied = passing->type;
        passing->flags &= (uint8_t)~ATTR_BYVAL;
    }
    return has_register;
}

void refuse_argument(const Placement *placement, const Passing *passing) {
    const Function *function = placement->function;
    fail(function->trap, "the calling convention %s has no place for argument %u, of type %s",
         convention_name(function->arena, placement->signature->convention),
         (unsigned)(passing - placement->signature->arguments.items) + 1, type_name(function->arena, passing->type));
}

int64_t outgoing_size(const Function *function) {
    return (int64_t)align_up(function->slots.items[OUTGOING_SLOT].size, function->module->stack_alignment);
}

PhysReg probe_register(const Function *function) {
    const FrameModel *model = target_of(function)->frame;
    bool needs_spare = model->spare_probe_register && passes_argument_in(function->signature, model->probe_register);
    return needs_spare ? model->spare_probe_register : model->probe_register;
}

int64_t body_alignment(const Function *function) {
    uint32_t own = MAX(function->call_alignment, function->global->attributes->function.stack_alignment);
    return MAX(own, MAX(function->module->body_alignment, function->module->stack_alignment));
}

bool realigns_stack(const Function *function) {
    return body_alignment(function) > function->module->stack_alignment || function->global->options->realign_stack;
}

bool uses_frame_pointer(const Function *function) {
    FramePointer wanted = function->global->options->frame_pointer;
    if (function_flags(function) & ATTR_NAKED) return false;
    return wanted == FRAME_POINTER_ALL || (wanted >= FRAME_POINTER_NON_LEAF && function->has_calls) ||
           function->has_dynamic_stack || function->needs_frame_pointer || realigns_stack(function);
}

bool reserves_frame_pointer(const Function *function) {
    FramePointer wanted = function->global->options->frame_pointer;
    return uses_frame_pointer(function) || wanted == FRAME_POINTER_RESERVED || wanted == FRAME_POINTER_NON_LEAF;
}
