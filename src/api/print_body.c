/* Prints a draft's functions as LLVM's text, and names a block or an instruction in an error.
 *
 * Variables are shown as the phis that they become. What is only missing is filled in, with a comment, so that the text
 * can be read: the end of a block, and an input of a phi. What is wrong is printed as it is. */
#include "api/print.h"

#include <stdio.h>

/* For each ValueKind from VALUE_PHI on. */
static const char instruction_names[] =
    "phi binary comparison cast fneg freeze select extractvalue insertvalue extractelement insertelement shufflevector "
    "getelementptr fence va_arg landingpad alloca cmpxchg atomicrmw load store call invoke callbr br br switch "
    "indirectbr ret resume unreachable";

static Text name_of_kind(ValueKind kind) { return word_at(instruction_names, kind - VALUE_PHI); }

typedef struct Namer {
    Arena *arena;
    Map taken;
} Namer;

static Text claim(Namer *namer, const char *wanted, char prefix, uint32_t id) {
    Text name = wanted ? text_of(wanted) : arena_format(namer->arena, "%c%u", prefix, id);
    while (map_get(&namer->taken, name)) name = arena_format(namer->arena, "%.*s.%u", TEXT_ARG(name), id);
    *map_slot(namer->arena, &namer->taken, name) = true;
    return name;
}

static void name_value(Namer *namer, LocalNames *names, const LatheValue *value) {
    if (value && value->type->type != TYPE_VOID) names->values[value->id] = claim(namer, value->name, 'v', value->id);
}

static void name_list(Namer *namer, LocalNames *names, const ValueList *list) {
    FOR_LIST(value, *list) name_value(namer, names, value);
}

static LocalNames *make_names(Arena *arena, const DraftGlobal *function) {
    Namer namer = {.arena = arena};
    LocalNames *names = NEW(arena, LocalNames);
    names->joins = find_joins(arena, function);
    names->values = NEW_ARRAY(arena, Text, MAX(function->value_count, names->joins.replacements.count));
    names->blocks = NEW_ARRAY(arena, Text, function->blocks.count);
    FOR_LIST(block, function->blocks) names->blocks[block->id] = claim(&namer, block->name, 'b', block->id);
    for (uint64_t i = 0; function->parameters && i < function->type->count; i++)
        name_value(&namer, names, function->parameters[i]);
    name_list(&namer, names, &function->slots);
    if (function->opening) name_list(&namer, names, &function->opening->instructions);
    FOR_EACH(join, names->joins.joins)
        if (!names->joins.replacements.items[join->value->id]) name_value(&namer, names, join->value);
    FOR_LIST(block, function->blocks) {
        name_list(&namer, names, &block->phis);
        name_list(&namer, names, &block->instructions);
    }
    return names;
}

const LocalNames *names_of(Printer *p, const DraftGlobal *function) {
    LocalNames **known = &p->names[function->address->id];
    if (!*known) *known = make_names(p->arena, function);
    return *known;
}

static void print_label(Printer *p, const char *before, const LatheBlock *block) {
    put_format(&p->out, "%slabel ", before);
    print_identifier(p, '%', p->locals->blocks[block->id]);
}

static void print_labels(Printer *p, const LatheValue *value, uint32_t first) {
    put_string(&p->out, " [");
    for (uint32_t i = first; i < value->block_count; i++) print_label(p, i > first ? ", " : "", value->blocks[i]);
    put_byte(&p->out, ']');
}

static void print_operands(Printer *p, const LatheValue *value) {
    for (uint32_t i = 0; i < value->count; i++) {
        put_string(&p->out, i ? ", " : " ");
        print_typed(p, value->operands[i]);
    }
}

static void print_word(Printer *p, const char *words, uint64_t index) {
    put_format(&p->out, " %.*s", TEXT_ARG(word_at(words, (unsigned)index)));
}

static void print_flags(Printer *p, const LatheValue *value) {
    if (value->fast_math == FAST_ALL) put_string(&p->out, " fast");
    for (unsigned bit = 0; bit < 8; bit++) {
        if (value->flags >> bit & 1) print_word(p, FLAG_NAMES, bit);
        if (value->fast_math != FAST_ALL && value->fast_math >> bit & 1) print_word(p, FAST_MATH_NAMES, bit);
    }
}

static void print_spaced_type(Printer *p, const char *before, const LatheType *type, const char *after) {
    put_string(&p->out, before);
    print_type(p, type);
    put_string(&p->out, after);
}

static void print_arithmetic(Printer *p, const LatheValue *value) {
    bool compares_floats = value->number < LATHE_EQ;
    if (value->kind == VALUE_BINARY)
        put_string(&p->out, op_name((unsigned)value->number));
    else
        put_string(&p->out, compares_floats ? "fcmp" : "icmp");
    print_flags(p, value);
    if (value->kind == VALUE_COMPARE) {
        bool is_known = value->number >= 0 && value->number <= (compares_floats ? LATHE_FUNE + 1 : LATHE_SLE);
        if (is_known)
            print_word(p, compares_floats ? FCMP_NAMES : ICMP_NAMES, (uint64_t)value->number % LATHE_EQ);
        else
            put_format(&p->out, " %lld", (long long)value->number);
    }
    put_byte(&p->out, ' ');
    print_typed(p, value->operands[0]);
    put_string(&p->out, ", ");
    /* The text has one type for both, which would hide that a constant has another. */
    if (value->operands[1]->type->type == value->operands[0]->type->type)
        print_value(p, value->operands[1]);
    else
        print_typed(p, value->operands[1]);
}

/* LLVM wants the number of a field as an i32. */
static void print_address(Printer *p, const LatheValue *value) {
    print_spaced_type(p, " ", value->subject, ", ");
    print_typed(p, value->operands[0]);
    const LatheType *within = NULL;
    for (uint32_t i = 1; i < value->count; i++) {
        const LatheValue *index = value->operands[i];
        bool is_number = (index->kind == VALUE_SMALL || index->kind == VALUE_ZERO) && is_scalar_int(index->type->type);
        bool names_field =
            within && within->shape == SHAPE_STRUCT && is_number && (uint64_t)index->number < within->count;
        put_string(&p->out, ", ");
        if (names_field)
            put_format(&p->out, "i32 %lld", (long long)index->number);
        else
            print_typed(p, index);
        if (names_field)
            within = within->fields[index->number];
        else
            within = i == 1 ? value->subject : within ? within->element : NULL;
    }
}

/* An atomic access must state its alignment, which is otherwise its size. */
static void print_access(Printer *p, const LatheValue *value) {
    if (value->ordering) put_string(&p->out, " atomic");
    if (value->is_volatile) put_string(&p->out, " volatile");
    if (value->kind == VALUE_LOAD) print_spaced_type(p, " ", value->type, ",");
    print_operands(p, value);
    if (!value->ordering) return;
    print_word(p, ORDERING_NAMES, value->ordering);
    Type type = (value->kind == VALUE_LOAD ? value : value->operands[0])->type->type;
    unsigned size = is_pointer(type) ? p->module.layout.pointer_bits / 8U : store_size(type);
    if (!value->alignment) put_format(&p->out, ", align %u", (unsigned)round_up_to_power_of_two(MAX(size, 1)));
}

static void print_call(Printer *p, const LatheValue *value) {
    const LatheValue *callee = value->operands[0];
    print_convention(p, convention_of_call(value));
    print_attributes(p, value->attributes, LATHE_OF_RESULT);
    bool is_plain = !value->subject->is_variadic && value->subject->count == value->count - 1;
    for (uint32_t i = 1; is_plain && i < value->count; i++)
        is_plain = same_draft_type(value->subject->fields[i - 1], value->operands[i]->type);
    print_spaced_type(p, " ", is_plain ? value->type : value->subject, " ");
    print_value(p, callee);
    put_byte(&p->out, '(');
    for (uint32_t i = 1; i < value->count; i++) {
        print_spaced_type(p, i > 1 ? ", " : "", value->operands[i]->type, "");
        print_attributes(p, value->attributes, (int)i - 1);
        put_byte(&p->out, ' ');
        print_value(p, value->operands[i]);
    }
    put_byte(&p->out, ')');
    print_attributes(p, value->attributes, LATHE_OF_FUNCTION);
    if (value->block_count) print_label(p, " to ", value->blocks[0]);
    if (value->kind == VALUE_INVOKE) print_label(p, " unwind ", value->blocks[1]);
    if (value->kind == VALUE_ASSEMBLY_GOTO) print_labels(p, value, 1);
}

static void print_switch(Printer *p, const LatheValue *value) {
    put_byte(&p->out, ' ');
    print_typed(p, value->operands[0]);
    print_label(p, ", ", value->blocks[0]);
    put_string(&p->out, " [");
    for (uint32_t i = 1; i < value->count; i++) {
        put_string(&p->out, i > 1 ? "  " : "");
        print_typed(p, value->operands[i]);
        print_label(p, ", ", value->blocks[i]);
    }
    put_byte(&p->out, ']');
}

static void print_landing_pad(Printer *p, const LatheValue *value) {
    print_spaced_type(p, " ", value->type, value->number ? " cleanup" : "");
    for (uint32_t i = 0; i < value->count; i++) {
        put_string(&p->out, value->operands[i]->type->shape == SHAPE_ARRAY ? " filter " : " catch ");
        print_typed(p, value->operands[i]);
    }
}

/* All that follows an instruction's name and flags. */
static void print_details(Printer *p, const LatheValue *value) {
    Buffer *out = &p->out;
    switch (value->kind) {
    case VALUE_PHI: print_spaced_type(p, " ", value->type, ""); return;
    case VALUE_ADDRESS: print_address(p, value); return;
    case VALUE_FENCE: print_word(p, ORDERING_NAMES, (uint64_t)value->number); return;
    case VALUE_LANDING_PAD: print_landing_pad(p, value); return;
    case VALUE_LOAD:
    case VALUE_STORE: print_access(p, value); return;
    case VALUE_CALL:
    case VALUE_INVOKE:
    case VALUE_ASSEMBLY_GOTO: print_call(p, value); return;
    case VALUE_SWITCH: print_switch(p, value); return;
    case VALUE_ALLOCA: print_spaced_type(p, " ", value->subject, value->count ? "," : ""); break;
    case VALUE_UPDATE: print_word(p, RMW_NAMES, (uint64_t)value->number); break;
    default: break;
    }
    print_operands(p, value);
    switch (value->kind) {
    case VALUE_CAST: print_spaced_type(p, " to ", value->type, ""); break;
    case VALUE_VA_ARG: print_spaced_type(p, ", ", value->type, ""); break;
    case VALUE_EXTRACT_VALUE:
    case VALUE_INSERT_VALUE: put_format(out, ", %llu", (unsigned long long)value->number); break;
    case VALUE_COMPARE_EXCHANGE: put_string(out, " seq_cst seq_cst"); break;
    case VALUE_UPDATE: put_string(out, " seq_cst"); break;
    case VALUE_RETURN: put_string(out, value->count ? "" : " void"); break;
    case VALUE_INDIRECT_JUMP:
        put_byte(out, ',');
        print_labels(p, value, 0);
        break;
    default:
        for (uint32_t i = 0; i < value->block_count; i++) print_label(p, value->count ? ", " : " ", value->blocks[i]);
        break;
    }
}

/* Without its metadata, or the inputs of a phi. */
static void print_instruction(Printer *p, const LatheValue *value) {
    Buffer *out = &p->out;
    if (value->type->type != TYPE_VOID) {
        print_identifier(p, '%', p->locals->values[value->id]);
        put_string(out, " = ");
    }
    if (value->kind == VALUE_BINARY || value->kind == VALUE_COMPARE) {
        print_arithmetic(p, value);
        return;
    }
    if (value->is_tail || value->is_musttail) put_string(out, value->is_tail ? "tail " : "musttail ");
    put_text(out, value->kind == VALUE_CAST ? word_at(CAST_NAMES, (unsigned)value->number) : name_of_kind(value->kind));
    print_flags(p, value);
    print_details(p, value);
    if (value->alignment) put_format(out, ", align %llu", (unsigned long long)value->alignment);
}

static void print_location(Printer *p, const DraftPlace *place) {
    put_format(&p->out, "!DILocation(line: %u, column: %u, scope: !%u)", place->line, place->column,
               p->replay.scope_nodes[place->scope->id]);
}

static void print_list(Printer *p, const ValueList *list) {
    Buffer *out = &p->out;
    FOR_LIST(value, *list) {
        if (value == p->draft->half_made) continue;
        put_string(out, "  ");
        print_instruction(p, value);
        if ((value->kind == VALUE_BRANCH || value->kind == VALUE_SWITCH) && value->weights) {
            put_string(out, ", !prof !{!\"branch_weights\"");
            for (uint32_t i = 0; i < value->block_count; i++) put_format(out, ", i32 %u", value->weights[i]);
            put_byte(out, '}');
        }
        /* LLVM wants a place for each call in a function that has any. */
        DraftScope *scope = value->function->own_scope;
        bool needs_place = value->kind == VALUE_CALL || value->kind == VALUE_INVOKE;
        if (scope && p->replay.scope_nodes && (value->place || needs_place) && value->kind != VALUE_ALLOCA) {
            put_string(out, ", !dbg ");
            print_location(p, value->place ? value->place : &(DraftPlace){.scope = scope});
        }
        put_byte(out, '\n');
    }
}

static void print_declarations(Printer *p, const DraftGlobal *function) {
    FOR_LIST(variable, function->descriptions) {
        put_string(&p->out, "    #dbg_declare(");
        print_typed(p, variable->address);
        put_format(&p->out, ", !%u, !DIExpression(), ", p->replay.description_nodes[variable->id]);
        print_location(p, variable->place);
        put_string(&p->out, ")\n");
    }
}

/* A null value is one that is missing. */
static void print_input(Printer *p, const LatheValue *value, uint32_t from, bool is_first) {
    put_string(&p->out, is_first ? " [" : ", [");
    if (value)
        print_value(p, value);
    else
        put_string(&p->out, "poison");
    put_string(&p->out, ", ");
    print_identifier(p, '%', p->locals->blocks[from]);
    put_byte(&p->out, ']');
}

/* The text has an input for each edge. `inputs` has a null for each block, and is left so. */
static void print_phi(Printer *p, const LatheValue *phi, const LatheBlock *block, const IndexVector *edges,
                      const LatheValue **inputs) {
    put_string(&p->out, "  ");
    print_instruction(p, phi);
    for (const DraftInput *input = phi->inputs; input; input = input->next) {
        const LatheValue **known = &inputs[edge_source(input->from, block)->id];
        if (!*known) *known = input->value;
    }
    bool is_first = true;
    bool is_whole = true;
    FOR_EACH(from, *edges) {
        print_input(p, inputs[*from], *from, is_first);
        is_first = false;
        is_whole &= inputs[*from] != NULL;
    }
    FOR_EACH(from, *edges) inputs[*from] = NULL;
    for (const DraftInput *input = phi->inputs; input; input = input->next) {
        uint32_t stray = edge_source(input->from, block)->id;
        if (inputs[stray]) print_input(p, inputs[stray], stray, is_first);
        is_first &= !inputs[stray];
        inputs[stray] = NULL;
    }
    put_string(&p->out, is_whole ? "\n" : " ; an input is missing\n");
}

static void print_joins(Printer *p, const LatheBlock *block) {
    const Joins *all = &p->locals->joins;
    for (uint32_t next = all->first_joins[block->id]; next; next = all->joins.items[next - 1].next) {
        const Join *join = &all->joins.items[next - 1];
        if (all->replacements.items[join->value->id]) continue;
        put_string(&p->out, "  ");
        print_value(p, join->value);
        print_spaced_type(p, " = phi ", join->value->type, "");
        const IndexVector *from = &all->predecessors[block->id];
        for (uint32_t i = 0; i < from->count; i++) print_input(p, join->inputs[i], from->items[i], !i);
        put_byte(&p->out, '\n');
    }
}

void print_body(Printer *p, const DraftGlobal *function) {
    const IndexVector *predecessors = list_predecessors(p->arena, function);
    const LatheValue **inputs = NEW_ARRAY(p->arena, const LatheValue *, function->blocks.count);
    FOR_LIST(block, function->blocks) {
        print_identifier(p, 0, p->locals->blocks[block->id]);
        put_string(&p->out, ":\n");
        FOR_LIST(phi, block->phis) print_phi(p, phi, block, &predecessors[block->id], inputs);
        print_joins(p, block);
        if (!block->id) {
            print_list(p, &function->slots);
            if (function->opening) print_list(p, &function->opening->instructions);
            if (p->replay.scope_nodes) print_declarations(p, function);
        }
        print_list(p, &block->instructions);
        if (!is_terminated(block) || block->instructions.last == p->draft->half_made)
            put_string(&p->out, "  unreachable ; the block has no end\n");
    }
}

static bool holds(const ValueList *list, const void *position) {
    FOR_LIST(value, *list)
        if (value == position) return true;
    return false;
}

/* What belongs to no block is replayed in the first. */
static const LatheBlock *block_at(const DraftGlobal *function, const void *position) {
    FOR_LIST(block, function->blocks)
        if (block == position || holds(&block->phis, position) || holds(&block->instructions, position)) return block;
    return function->blocks.first;
}

/* Appends the place to the message. `position` is the block itself, an instruction in it, or null for one of that kind
 * that could not be made. Where that fails for lack of memory, the message stays as it is. */
static void append_place(Arena *arena, char *message, const LatheBlock *block, const void *position, ValueKind kind) {
    enum { LONGEST_SHOWN = 200 };
    if (setjmp(arena->trap->jump)) return;
    const DraftGlobal *function = block->function;
    Printer p = {.out = {.arena = arena}, .arena = arena, .draft = function->module->draft};
    p.names = NEW_ARRAY(arena, LocalNames *, p.draft->globals.count);
    p.locals = names_of(&p, function);
    put_string(&p.out, " (in ");
    if (!position) {
        put_format(&p.out, "a new %.*s for ", TEXT_ARG(name_of_kind(kind)));
        print_value(&p, function->address);
        put_string(&p.out, ", ");
    }
    put_string(&p.out, "block ");
    print_identifier(&p, '%', function->blocks.count ? p.locals->blocks[block->id] : TEXT("b0"));
    if (position && position != block) {
        put_string(&p.out, ", at: ");
        print_instruction(&p, position);
    }
    size_t used = strlen(message);
    snprintf(message + used, MESSAGE_SIZE - used, "%.*s%s)", (int)MIN(p.out.count, LONGEST_SHOWN), p.out.items,
             p.out.count > LONGEST_SHOWN ? "..." : "");
}

static void explain(char *message, const LatheBlock *block, const void *position, ValueKind kind) {
    Trap own = {0};
    Arena arena = {.trap = &own};
    append_place(&arena, message, block, position, kind);
    arena_free(&arena);
}

void explain_position(Trap *trap) {
    if (trap->position) explain(trap->message, block_at(trap->explained, trap->position), trap->position, VALUE_PHI);
}

void explain_misuse(const LatheBlock *block, ValueKind kind) {
    LatheModule *module = module_of_block(block);
    if (!module->context->trap.lacks_memory) explain(module->failure, block, NULL, kind);
    memcpy(module->context->trap.message, module->failure, MESSAGE_SIZE);
}
