/* Tells the user why a call was not inlined, or a loop not vectorized, where -pass-remarks-missed asks:
 *
 *     sum.c:4:3: remark: in function 'sum': the loop is not vectorized: it makes a call
 *
 * Without debug information the line is not known, and the input's name stands for it. */
#include "optimize/optimizer.h"

static void start_remark(const Optimizer *o, Value at) {
    const Module *module = o->function->module;
    const FunctionDebug *debug = o->function->debug;
    Buffer *out = o->log.dump;
    Position position = debug ? debug->positions.items[position_of(debug, at)] : (Position){0};
    if (position.line && position.file && position.file <= module->files.count)
        put_format(out, "%.*s:%u:%u", TEXT_ARG(module->files.items[position.file - 1]), position.line, position.column);
    else
        put_text(out, module->source_name.size ? module->source_name : TEXT("<unknown>"));
    put_format(out, ": remark: in function '%.*s': ", TEXT_ARG(o->function->global->name));
}

void remark_on_call(const Optimizer *o, Value call, const Global *callee, const char *obstacle) {
    if (!o->program->options.explains_calls) return;
    start_remark(o, call);
    put_format(o->log.dump, "'%.*s' is not inlined: %s\n", TEXT_ARG(callee->name), obstacle);
}

void remark_on_unjudged_call(const Optimizer *o, Value call) {
    if (!o->program->options.explains_calls) return;
    const Inst *address = inst_at(o->g, resolve(o->g, list_of(o->function, inst_at(o->g, call))[0]));
    const Global *callee = named_global(o->function, address);
    if (!callee) return;
    const char *obstacle = "it is not optimized, or has another type than the call";
    if (may_be_replaced(o->function->module, callee)) obstacle = "the linker may replace it";
    if (!callee->is_defined) obstacle = "its definition is not in this module";
    if (direct_callee(o, call)) obstacle = "the call is part of a recursion";
    remark_on_call(o, call, callee, obstacle);
}

/* The branch that closes a loop has the line of its condition. */
void remark_on_loop(const Optimizer *o, BlockId header, const char *obstacle) {
    const Graph *g = o->g;
    if (!o->program->options.explains_loops) return;
    Value at = terminator_of(g, header);
    for (uint32_t i = 0; i < predecessor_count(g, header); i++)
        if (loop_has(o, header, predecessors_of(g, header)[i])) at = terminator_of(g, predecessors_of(g, header)[i]);
    start_remark(o, at);
    put_format(o->log.dump, "the loop is not vectorized: %s\n", obstacle);
}
