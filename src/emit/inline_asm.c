/* Fills in the operands of inline assembly. */
#include "asm/assembler.h"
#include "code/object_format.h"
#include "emit/walk.h"

typedef struct Template {
    Emitter *e;
    const Signature *signature;
    const OperandList *list;
    Buffer out;
    unsigned id;
} Template;

static void print_goto_label(Template *t, int64_t number) {
    put_format(&t->out, ".Lgoto%u_%u_%lld", t->e->owner, t->id, (long long)number);
}

static void print_argument(Template *t, Text number, Text modifier) {
    const AsmPlan *plan = t->signature->asm_plan;
    uint64_t index = 0;
    if (!text_to_number(number, 10, &index) || index >= plan->arguments.count || modifier.size > 1)
        fail(t->e->arena->trap, "inline assembly names an operand that it does not have: '$%.*s'", TEXT_ARG(number));
    AsmArgument argument = plan->arguments.items[index];
    argument.reg = argument.operand < 0 ? NO_REGISTER : t->list->items[argument.operand].phys;
    if (argument.kind == ASM_LABEL)
        print_goto_label(t, argument.imm);
    else
        t->e->target->syntax->print_asm_argument(t->e, &t->out, &argument, modifier.size ? modifier.data[0] : '\0',
                                                 t->signature->assembly->is_intel);
}

/* What stands within ${...}. */
static void print_braced(Template *t, Text inside) {
    Text number = text_split(&inside, ':');
    if (number.size)
        print_argument(t, number, inside);
    else if (text_is(inside, "uid"))
        put_format(&t->out, "%u%05u", t->e->owner + 1, t->id);
    else if (is_word_of("comment private", inside))
        put_string(&t->out, text_is(inside, "private") ? ".L" : t->e->target->syntax->comment_start);
    else
        fail(t->e->arena->trap, "inline assembly has an unknown escape: '${:%.*s}'", TEXT_ARG(inside));
}

/* "$(a$|b$)" has a variant for each dialect. */
static void expand_template(Template *t) {
    Text rest = t->signature->assembly->text;
    int variant = -1;
    while (rest.size) {
        uint32_t mark = t->out.count;
        bool is_wanted = variant < 0 || variant == t->signature->assembly->is_intel;
        if (text_strip(&rest, "$$")) {
            put_byte(&t->out, '$');
        } else if (text_strip(&rest, "$(")) {
            variant = 0;
        } else if (text_strip(&rest, "$|")) {
            if (variant < 0) put_byte(&t->out, '|');
            variant += variant >= 0;
        } else if (text_strip(&rest, "$)")) {
            variant = -1;
        } else if (text_strip(&rest, "${")) {
            print_braced(t, text_split(&rest, '}'));
        } else if (text_strip(&rest, "$")) {
            Text number = {rest.data, 0};
            while (number.size < rest.size && is_digit(rest.data[number.size])) number.size++;
            rest = text_after(rest, number.size);
            print_argument(t, number, TEXT(""));
        } else {
            put_byte(&t->out, (uint8_t)rest.data[0]);
            rest = text_after(rest, 1);
        }
        if (!is_wanted) t->out.count = mark;
    }
    put_byte(&t->out, '\n');
}

/* Each way out of the assembly sets the flag results, and for asm goto the number of the label that it took. */
static void print_exits(Template *t) {
    const Target *target = t->e->target;
    const AsmPlan *plan = t->signature->asm_plan;
    uint32_t labels = t->signature->label_count;
    for (uint32_t label = 0; label <= labels; label++) {
        if (label) {
            put_format(&t->out, "\t%s ", target->syntax->jump_mnemonic);
            print_goto_label(t, 0);
            put_byte(&t->out, '\n');
            print_goto_label(t, label);
            put_string(&t->out, ":\n");
        }
        FOR_EACH(argument, plan->arguments)
            if (argument->kind == ASM_FLAG)
                target->syntax->print_asm_set(&t->out, t->list->items[argument->operand].phys, (unsigned)argument->imm,
                                              true);
        if (labels) target->syntax->print_asm_set(&t->out, t->list->items[plan->label_operand].phys, label, false);
    }
    if (!labels) return;
    print_goto_label(t, 0);
    put_string(&t->out, ":\n");
}

static Text settle_dialect(Emitter *e, Text text, bool is_intel) {
    return e->target->syntax->settle_dialect ? e->target->syntax->settle_dialect(e, text, is_intel) : text;
}

static void emit_settled_text(Emitter *e, Text text) {
    flush_instructions(e);
    if (e->as_text)
        put_text(&e->text, text);
    else
        assemble(e, text);
}

void emit_assembly_text(Emitter *e, Text text) { emit_settled_text(e, settle_dialect(e, text, false)); }

void emit_module_assembly(Emitter *e) {
    e->function = new_function(e->arena, e->module, e->owner);
    switch_section(e, object_format(e->module)->usual_section(CONTENT_CODE));
    emit_assembly_text(e, arena_format(e->arena, "%.*s\n", TEXT_ARG(e->module->assembly)));
}

void emit_inline_asm(Emitter *e, const MInst *inst) {
    const OperandList *list = operand_list(e->code, inst);
    Template t = {e, list->signature, list, {.arena = e->arena}, e->walk->assembly_count++};
    put_byte(&t.out, '\t');
    expand_template(&t);
    Text body = settle_dialect(e, buffer_text(&t.out), t.signature->assembly->is_intel);
    t.out = (Buffer){.arena = e->arena};
    put_text(&t.out, body);
    print_exits(&t);
    emit_settled_text(e, buffer_text(&t.out));
}
