/* Turns the template of inline assembly into text, which is then printed or assembled. Its escapes are LLVM's:
 *
 *     $0  ${0:k}        an operand, perhaps with a modifier of the target's
 *     $(a$|b$)          a variant for each dialect
 *     ${:uid}           a number that no other expansion has
 *     ${:comment}       what starts a comment
 *     ${:private}       what starts a private name
 *     $$                a dollar sign
 */
#include "asm/assembler.h"
#include "code/object_format.h"
#include "emit/walk.h"

#include <assert.h>

enum { OUTSIDE_VARIANTS = -1, USUAL_VARIANT, INTEL_VARIANT };

typedef struct Template {
    Emitter *e;
    const Signature *signature;
    const OperandList *list;
    Buffer out;
    unsigned id; /* among the function's inline assemblies */
    int variant; /* the one that is being read */
} Template;

/* The labels of asm goto count from 1. Number 0 is where all its ways out meet. */
static void print_goto_label(Template *t, int64_t number) {
    put_format(&t->out, PRIVATE_PREFIX "goto%u_%u_%lld", t->e->owner, t->id, (long long)number);
}

static void print_argument(Template *t, Text number, Text modifier, Text after) {
    const AsmPlan *plan = t->signature->asm_plan;
    uint64_t index = 0;
    bool is_number = text_to_number(number, 10, &index);
    if (!is_number || index >= plan->arguments.count || modifier.size > 1)
        fail(t->e->arena->trap, "inline assembly names an operand that it does not have: '$%.*s'", TEXT_ARG(number));
    AsmArgument argument = plan->arguments.items[index];
    if (argument.operand >= 0) argument.reg = t->list->items[argument.operand].phys;
    argument.is_continued = after.size && strchr(t->signature->assembly->is_intel ? "[" : "(@", after.data[0]);
    if (argument.scratch) argument.reg = argument.scratch - 1;
    if (argument.kind == ASM_LABEL)
        print_goto_label(t, argument.imm);
    else
        t->e->target->syntax->print_asm_argument(t->e, &t->out, &argument, modifier.size ? modifier.data[0] : '\0',
                                                 t->signature->assembly->is_intel);
}

/* What stands within ${...}. */
static void print_braced(Template *t, Text inside, Text after) {
    Text number = text_split(&inside, ':');
    if (number.size)
        print_argument(t, number, inside, after);
    else if (text_is(inside, "uid"))
        put_format(&t->out, "%u%05u", t->e->owner + 1, t->id);
    else if (text_is(inside, "comment"))
        put_string(&t->out, t->e->target->syntax->comment_start);
    else if (text_is(inside, "private"))
        put_string(&t->out, PRIVATE_PREFIX);
    else
        fail(t->e->arena->trap, "inline assembly has an unknown escape: '${:%.*s}'", TEXT_ARG(inside));
}

/* Expands the escape whose dollar sign stood before `text`, and returns what follows it. */
static Text expand_escape(Template *t, Text text) {
    switch (text.size ? text.data[0] : '\0') {
    case '$': /* in Intel's syntax LLVM drops it, and clang writes one before each number of an __asm block */
        if (!t->signature->assembly->is_intel) put_byte(&t->out, '$');
        break;
    case '(': t->variant = USUAL_VARIANT; break;
    case ')': t->variant = OUTSIDE_VARIANTS; break;
    case '|':
        if (t->variant == OUTSIDE_VARIANTS)
            put_byte(&t->out, '|');
        else
            t->variant++;
        break;
    case '{': {
        Text rest = text_after(text, 1);
        Text inside = text_split(&rest, '}');
        print_braced(t, inside, rest);
        return rest;
    }
    default: {
        Text number = {text.data, 0};
        while (number.size < text.size && is_digit(text.data[number.size])) number.size++;
        print_argument(t, number, TEXT(""), text_after(text, number.size));
        return text_after(text, number.size);
    }
    }
    return text_after(text, 1);
}

/* A variant that is not wanted is expanded like the rest, and taken back. */
static void expand_template(Template *t) {
    int wanted = t->signature->assembly->is_intel ? INTEL_VARIANT : USUAL_VARIANT;
    Text rest = t->signature->assembly->text;
    while (rest.size) {
        uint32_t size_before = t->out.count;
        bool is_wanted = t->variant == OUTSIDE_VARIANTS || t->variant == wanted;
        char c = rest.data[0];
        rest = text_after(rest, 1);
        if (c == '$')
            rest = expand_escape(t, rest);
        else
            put_byte(&t->out, (uint8_t)c);
        if (!is_wanted) t->out.count = size_before;
    }
    put_byte(&t->out, '\n');
}

static void print_carries(Template *t, bool of_inputs) {
    FOR_EACH(planned, t->signature->asm_plan->arguments) {
        if (!planned->carrier) continue;
        AsmArgument argument = *planned;
        argument.reg = t->list->items[argument.operand].phys;
        bool is_input = t->list->items[argument.operand].role == ROLE_USE;
        if (is_input == of_inputs) t->e->target->syntax->print_asm_carry(&t->out, &argument, is_input);
    }
}

/* Each way out of the assembly sets the flag results, and for asm goto the number of the label that it took. */
static void print_results(Template *t, uint32_t label) {
    const Syntax *syntax = t->e->target->syntax;
    const AsmPlan *plan = t->signature->asm_plan;
    print_carries(t, false);
    FOR_EACH(argument, plan->arguments)
        if (argument->kind == ASM_FLAG)
            syntax->print_asm_set(&t->out, t->list->items[argument->operand].phys, (unsigned)argument->imm, true);
    if (t->signature->label_count)
        syntax->print_asm_set(&t->out, t->list->items[plan->label_operand].phys, label, false);
}

static void define_goto_label(Template *t, uint32_t label) {
    print_goto_label(t, label);
    put_string(&t->out, ":\n");
}

static bool falls_through(const Template *t, uint32_t label) { return t->signature->falling_labels & label_bit(label); }

/* All ways out lead to the next instruction. The code there branches on the label's number. A label that leads where
 * the end does has no code of its own, which Linux's objtool would find unreachable in some alternatives. */
static void print_exits(Template *t) {
    for (uint32_t label = 1; label <= t->signature->label_count; label++)
        if (falls_through(t, label)) define_goto_label(t, label);
    print_results(t, 0);
    if (!t->signature->label_count) return;
    for (uint32_t label = 1; label <= t->signature->label_count; label++) {
        if (falls_through(t, label)) continue;
        put_format(&t->out, "\t%s ", t->e->target->syntax->jump_mnemonic);
        print_goto_label(t, 0);
        put_byte(&t->out, '\n');
        define_goto_label(t, label);
        print_results(t, label);
    }
    define_goto_label(t, 0);
}

static Text settle_dialect(Emitter *e, Text text, bool is_intel) {
    return e->target->syntax->settle_dialect ? e->target->syntax->settle_dialect(e, text, is_intel) : text;
}

static void emit_settled_text(Emitter *e, Text text) {
    flush_instructions(e);
    leave_intel_syntax(e);
    if (e->as_text)
        put_text(&e->text, text);
    else
        assemble(e, text);
}

void emit_assembly_text(Emitter *e, Text text) { emit_settled_text(e, settle_dialect(e, text, false)); }

void emit_module_assembly(Emitter *e) {
    e->function = new_function(e->arena, e->module, e->owner);
    switch_section(e, section_of_module_assembly(e->module));
    Text text = arena_format(e->arena, "%.*s\n", TEXT_ARG(e->module->assembly));
    if (e->options->choices.reads_intel_syntax && e->target->syntax->has_intel_dialect)
        text = arena_format(e->arena, ".intel_syntax\n%.*s", TEXT_ARG(text));
    emit_assembly_text(e, text);
}

/* Of inputs that name one register, it holds the widest. */
static bool has_wider_twin(const Template *t, const AsmArgument *input) {
    FOR_EACH(other, t->signature->asm_plan->arguments)
        if (other->scratch == input->scratch && t->list->items[other->operand].role == ROLE_USE &&
            total_bits(other->type) > total_bits(input->type))
            return true;
    return false;
}

/* Moves the inputs into the scratch registers that they name, or the outputs out of them. */
static void move_scratch_operands(const Template *t, bool of_inputs) {
    const Function *function = t->e->function;
    FOR_EACH(argument, t->signature->asm_plan->arguments) {
        if (!argument->scratch) continue;
        const ListOperand *home = &t->list->items[argument->operand];
        unsigned class = class_of(function, function->address_type);
        if (of_inputs && home->role == ROLE_USE && !has_wider_twin(t, argument))
            emit_move(t->e, class, argument->scratch - 1, home->phys, 0);
        if (!of_inputs && home->role != ROLE_USE) emit_move(t->e, class, home->phys, argument->scratch - 1, 0);
    }
}

void emit_inline_asm(Emitter *e, const MInst *inst) {
    const OperandList *list = operand_list(e->code, inst);
    Template t = {.e = e,
                  .signature = list->signature,
                  .list = list,
                  .out = {.arena = e->arena},
                  .id = e->walk->assembly_count,
                  .variant = OUTSIDE_VARIANTS};
    e->walk->assembly_count++;
    assert(t.signature->asm_plan);
    put_byte(&t.out, '\t');
    expand_template(&t);
    /* The ways out are in the usual dialect, whichever the template is in. */
    Text body = settle_dialect(e, buffer_text(&t.out), t.signature->assembly->is_intel);
    t.out = (Buffer){.arena = e->arena};
    print_carries(&t, true);
    put_text(&t.out, body);
    print_exits(&t);
    move_scratch_operands(&t, true);
    emit_settled_text(e, buffer_text(&t.out));
    move_scratch_operands(&t, false);
}
