/* Runs the front of the compiler's pipeline on a module, one function at a time. */
#include "modules.h"
#include "code/unit.h"
#include "combine/combine.h"
#include "driver/pipeline.h"
#include "driver/prepare.h"
#include "import/read.h"
#include "legalize/legalize.h"
#include "select/select.h"

void visit_functions(Arena *arena, Text input, const char *target, Passes passes, void (*visit)(void *, Function *),
                     void *context) {
    CompileOptions options = {
        .architecture = target, .optimizes = true, .optimizes_ir = passes.optimizes, .relocation = RELOCATION_PIC};
    Module *module = NEW(arena, Module);
    module->arena = arena;
    module->input = input;
    read_module(module, choose_target, &options);
    prepare_module(module, &options, &(TextVector){0});
    Program *program = new_program(module, &(OptimizerOptions){.read = read_supported_body, .legalize = legalize});
    if (passes.optimizes) optimize_program(program);
    Arena scratch = {.trap = arena->trap};
    FOR_EACH(id, module->order) {
        const Global *global = module_global(module, *id);
        if (global->kind != GLOBAL_FUNCTION || !is_emitted(global)) continue;
        arena_reset(&scratch);
        Function *function = new_function(&scratch, module, *id);
        if ((passes.optimizes || passes.combines) && !function->optimizes) continue;
        arena->trap->function = global->name;
        function->optimizes = true; /* so that the reader keeps the flags */
        if (passes.optimizes)
            load_optimized_body(program, function, (StepLog){0});
        else
            read_body(function);
        if (passes.combines) {
            legalize(function);
            combine(function, 0, NULL);
        }
        visit(context, function);
    }
    arena->trap->function = (Text){0};
    arena_free(&scratch);
    free_program(program);
}

static void add_selected(void *count, Function *function) {
    const MachineFunction *code = select_instructions(function);
    for (const MInst *inst = code->insts; inst < code->insts + code->count; inst++)
        *(unsigned *)count += inst->op >= M_TARGET && !(code->infos[inst->op].traits & (INSTR_LEAVES | INSTR_COPIES));
}

unsigned count_selected(Arena *arena, Text input, const char *target) {
    unsigned count = 0;
    visit_functions(arena, input, target, (Passes){.combines = true}, add_selected, &count);
    return count;
}
