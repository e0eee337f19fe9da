/* Finds a function's diagnostics in its final IR and frame.
 *
 * A call counts only if it can run. Code such as the Linux kernel's BUILD_BUG_ON relies on that: it calls a forbidden
 * function under a condition that only the compiler's folding shows to be false. The fast tier may keep such a block,
 * so the blocks are walked from the entry, and a branch on a constant leads only where it would go. */
#include "driver/diagnostics.h"
#include "ir/debug.h"
#include "mir/mir.h"
#include "support/buffer.h"

static const char *const attribute_of[] = {[DIAGNOSTIC_FORBIDDEN_CALL] = "dontcall-error",
                                           [DIAGNOSTIC_DISCOURAGED_CALL] = "dontcall-warn",
                                           [DIAGNOSTIC_LARGE_FRAME] = "warn-stack-size"};

/* The value of the attribute that asks for that kind. Its data is null where the global lacks it. */
static Text request_of(const Global *global, DiagnosticKind kind) {
    return string_attribute(&global->attributes->function, attribute_of[kind]);
}

bool asks_for_diagnostics(const Module *module) {
    const StringAttribute *searched = NULL; /* neighbours often share their list */
    FOR_EACH(each, module->globals) {
        const Global *global = *each;
        if (global->kind != GLOBAL_FUNCTION || global->attributes->function.strings == searched) continue;
        searched = global->attributes->function.strings;
        for (DiagnosticKind kind = 0; kind < COUNT_OF(attribute_of); kind++)
            if (request_of(global, kind).data) return true;
    }
    return false;
}

static Diagnostic diagnostic_at(const Function *function, DiagnosticKind kind, Position position) {
    Diagnostic diagnostic = {.kind = kind, .function = function->global->name};
    const TextVector *files = &function->module->files;
    if (!position.line || !position.file || position.file > files->count) return diagnostic;
    diagnostic.file = files->items[position.file - 1];
    diagnostic.line = position.line;
    diagnostic.column = position.column;
    return diagnostic;
}

static bool *find_blocks_that_can_run(const Function *function) {
    bool *can_run = NEW_ARRAY(function->arena, bool, function->blocks.count);
    IndexVector waiting = {0};
    PUSH(function->arena, waiting, ENTRY_BLOCK);
    while (waiting.count) {
        BlockId id = LAST(waiting);
        waiting.count--;
        if (can_run[id]) continue;
        can_run[id] = true;
        const Block *block = block_of(function, id);
        const BlockId *successors = successors_of(function, block);
        const Inst *last = inst_of(function, block->end - 1);
        const Inst *condition = last->op == OP_BRANCH ? inst_of(function, last->arg[0]) : NULL;
        if (condition && condition->op == OP_CONST) {
            PUSH(function->arena, waiting, successors[condition->imm & 1 ? 0 : 1]);
            continue;
        }
        for (uint32_t i = 0; i < block->successor_count; i++) PUSH(function->arena, waiting, successors[i]);
    }
    return can_run;
}

static void diagnose_call(const Function *function, Value call, Arena *arena, DiagnosticVector *found) {
    const Inst *address = inst_of(function, list_of(function, inst_of(function, call))[0]);
    if (address->op != OP_SYMBOL || address->imm || address->ref.kind != REF_GLOBAL) return;
    const Global *callee = module_global(function->module, address->ref.owner);
    if (callee->kind != GLOBAL_FUNCTION) return;
    PositionId id = function->debug ? position_of(function->debug, call) : 0;
    Position position = id ? function->debug->positions.items[id] : (Position){0};
    for (DiagnosticKind kind = DIAGNOSTIC_FORBIDDEN_CALL; kind <= DIAGNOSTIC_DISCOURAGED_CALL; kind++) {
        Diagnostic diagnostic = diagnostic_at(function, kind, position);
        diagnostic.callee = callee->name;
        diagnostic.note = request_of(callee, kind);
        if (diagnostic.note.data) PUSH(arena, *found, diagnostic);
    }
}

static void diagnose_frame(const MachineFunction *code, Arena *arena, DiagnosticVector *found) {
    const Function *function = code->function;
    Text request = request_of(function->global, DIAGNOSTIC_LARGE_FRAME);
    uint64_t limit = 0;
    uint64_t size = (uint64_t)code->frame.saved_size + code->frame.size - code->target->frame->return_address_size;
    if (!request.data) return;
    bool is_number = text_to_number(request, 10, &limit);
    if (!is_number)
        fail(function->trap, "the attribute \"warn-stack-size\" needs a number of bytes, not '%.*s'",
             TEXT_ARG(request));
    if (size <= limit) return;
    Position position = {0};
    if (function->debug) {
        MetadataId subprogram = function->debug->subprogram;
        position.file = file_of_scope(function->module, subprogram);
        position.line = (uint32_t)number_in(metadata_at(function->debug->table, subprogram), SUBPROGRAM_LINE);
    }
    Diagnostic diagnostic = diagnostic_at(function, DIAGNOSTIC_LARGE_FRAME, position);
    diagnostic.frame_size = size;
    diagnostic.frame_limit = limit;
    PUSH(arena, *found, diagnostic);
}

void diagnose_function(const MachineFunction *code, Arena *arena, DiagnosticVector *found) {
    const Function *function = code->function;
    const bool *can_run = find_blocks_that_can_run(function);
    FOR_EACH(id, function->layout) {
        if (!can_run[*id]) continue;
        const Block *block = block_of(function, *id);
        for (Value value = block->first; value < block->end; value++)
            if (inst_of(function, value)->op == OP_CALL) diagnose_call(function, value, arena, found);
    }
    diagnose_frame(code, arena, found);
}

/* Names and notes from the input must not break the line or drive the terminal. */
static Text printable(Buffer *line) {
    FOR_EACH(byte, *line)
        if (*byte < ' ' || *byte == '\x7f') *byte = '?';
    return buffer_text(line);
}

Text describe_diagnostic(Arena *arena, const Diagnostic *diagnostic) {
    Buffer line = {.arena = arena};
    if (diagnostic->kind == DIAGNOSTIC_LARGE_FRAME) {
        put_format(&line, "stack frame size (%llu) exceeds limit (%llu) in function '%.*s'",
                   (unsigned long long)diagnostic->frame_size, (unsigned long long)diagnostic->frame_limit,
                   TEXT_ARG(diagnostic->function));
        return printable(&line);
    }
    put_format(&line, "in function '%.*s': call to %.*s marked \"%s\"", TEXT_ARG(diagnostic->function),
               TEXT_ARG(diagnostic->callee), attribute_of[diagnostic->kind]);
    if (diagnostic->note.size) put_format(&line, ": %.*s", TEXT_ARG(diagnostic->note));
    return printable(&line);
}

Text place_of_diagnostic(Arena *arena, const Diagnostic *diagnostic) {
    Buffer place = {.arena = arena};
    if (diagnostic->line) put_format(&place, "%.*s:%u", TEXT_ARG(diagnostic->file), diagnostic->line);
    if (diagnostic->column) put_format(&place, ":%u", diagnostic->column);
    return printable(&place);
}
