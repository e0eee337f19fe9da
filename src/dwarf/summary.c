/* Turns a function's trace into what the debug sections will need of it. */
#include "dwarf/trace.h"

#include <assert.h>

CodePoint point_of_mark(const Summarizer *s, uint32_t mark) {
    assert(mark < s->trace->marks.count);
    const Mark *marks = s->trace->marks.items;
    if (s->e->as_text) return marks[mark].label;
    return final_offset(s->e, marks[mark].place) - final_offset(s->e, s->e->labels.items[s->e->symbol_label]);
}

/* At each change of scope, those on the way up to the common one end, and those on the way down start. A scope's
 * number is above its parent's, so the higher of the two is never the common one. */
static void find_scope_ranges(Summarizer *s) {
    const Scope *scopes = s->debug->scopes.items;
    Arena *arena = s->e->arena;
    uint32_t last = s->trace->marks.count - 1;
    MarkRanges *ranges = NEW_ARRAY(arena, MarkRanges, s->debug->scopes.count);
    s->scope_ranges = ranges;
    if (last) PUSH(arena, ranges[0], (CodeRange){0, last});
    ScopeId current = 0;
    for (uint32_t mark = 0; mark <= last; mark++) {
        ScopeId next = mark < last ? s->debug->positions.items[s->trace->marks.items[mark].position].scope : 0;
        ScopeId left = current;
        ScopeId entered = next;
        while (left != entered) {
            if (left > entered) {
                LAST(ranges[left]).end = mark;
                left = scopes[left].parent;
            } else {
                PUSH(arena, ranges[entered], (CodeRange){mark, 0});
                entered = scopes[entered].parent;
            }
        }
        current = next;
    }
}

/* Where an inlined subprogram was called. Its scope and its block do not count. */
static Position place_of_call(const Summarizer *s, ScopeId id) {
    const FunctionDebug *debug = s->debug;
    const Scope *scope = &debug->scopes.items[id];
    if (!scope->inlined_at && scope->inlining)
        return debug->positions.items[debug->inlinings.items[scope->inlining - 1].call];
    SourceLocation call = location_of_node(debug->table, metadata_at(debug->table, scope->inlined_at));
    return (Position){.line = call.line,
                      .column = call.column,
                      .file = file_of_scope(s->e->module, call.scope),
                      .discriminator = discriminator_of_scope(debug->table, call.scope)};
}

static void summarize_scopes(Summarizer *s) {
    DebugSummary *summary = s->summary;
    for (ScopeId id = 0; id < s->debug->scopes.count; id++) {
        PUSH(s->e->arena, summary->scopes,
             (ScopeSummary){s->debug->scopes.items[id], place_of_call(s, id), summary->ranges.count,
                            s->scope_ranges[id].count});
        FOR_EACH(range, s->scope_ranges[id])
            PUSH(s->e->arena, summary->ranges,
                 (CodeRange){point_of_mark(s, range->start), point_of_mark(s, range->end)});
    }
}

static Text take_expression(Summarizer *s) {
    Text text = arena_text(s->results, buffer_text(&s->expression));
    s->expression.count = 0;
    return text;
}

/* An argument is described by what the call leaves alone, so that a debugger can compute it from the callee. Returns
 * the number of those that could be. */
static uint32_t summarize_arguments(Summarizer *s, const Signature *signature, const DebugOperand *values,
                                    uint32_t mark) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < signature->arguments.count; i++) {
        if (!describe_value(s, &values[i], mark)) continue;
        CallArgument argument = {.value = take_expression(s)};
        if (!describe_register(s, signature->arguments.items[i].reg)) continue;
        argument.place = take_expression(s);
        PUSH(s->e->arena, s->summary->arguments, argument);
        count++;
    }
    return count;
}

static void summarize_call(Summarizer *s, TracedCall traced) {
    const Function *function = s->e->function;
    const OperandList *list = &s->e->code->lists.items[traced.list];
    const Inst *callee = inst_of(function, list_of(function, inst_of(function, list->call))[0]);
    CallSummary call = {.after = point_of_mark(s, MIN(traced.mark + 1, s->trace->marks.count - 1)),
                        .first_argument = s->summary->arguments.count,
                        .is_tail = list->signature->is_tail};
    s->expression.count = 0;
    if (callee->op == OP_SYMBOL) call.callee = callee->ref;
    /* A call that stands for several has no one set of operands. */
    if (s->trace->notes->call_operands && !list->is_shared) {
        const DebugOperand *operands = s->debug->operands.items + s->trace->notes->call_operands[traced.list];
        bool has_target = callee->op != OP_SYMBOL && describe_value(s, &operands[0], traced.mark);
        if (has_target) call.target = take_expression(s);
        call.argument_count = summarize_arguments(s, list->signature, operands + 1, traced.mark);
    }
    PUSH(s->e->arena, s->summary->calls, call);
}

/* A tail call that became a conditional branch was not traced. */
static bool has_traced_every_tail_call(const MachineFunction *code) {
    for (const MInst *inst = code->insts; inst < code->insts + code->count; inst++)
        if (code->infos[inst->op].traits & INSTR_BRANCH && inst->ref.kind != REF_LABEL) return false;
    return true;
}

DebugSummary *summarize_trace(Emitter *e, Arena *arena) {
    Summarizer s = {.e = e,
                    .debug = e->function->debug,
                    .trace = trace_of(e->code),
                    .summary = NEW(arena, DebugSummary),
                    .results = arena,
                    .expression.arena = e->arena};
    DebugSummary *summary = s.summary;
    if (s.trace->notes->follows_values) find_holdings(e);
    find_scope_ranges(&s);
    summarize_scopes(&s);
    summarize_variables(&s);
    bool has_variables =
        s.debug->bindings.count || number_in(metadata_at(s.debug->table, s.debug->subprogram), SUBPROGRAM_TYPE);
    if (has_variables)
        FOR_EACH(call, s.trace->calls) summarize_call(&s, *call);
    summary->lists_calls = has_variables && e->function->optimizes && has_traced_every_tail_call(e->code);
    if (!e->as_text) summary->line_program = encode_lines(&s);
    COPY_VECTOR(arena, summary->scopes, summary->scopes);
    COPY_VECTOR(arena, summary->ranges, summary->ranges);
    COPY_VECTOR(arena, summary->variables, summary->variables);
    COPY_VECTOR(arena, summary->locations, summary->locations);
    COPY_VECTOR(arena, summary->calls, summary->calls);
    COPY_VECTOR(arena, summary->arguments, summary->arguments);
    return summary;
}
