/* Chooses a module's target and data layout, from its triple and the options. */
#include "driver/prepare.h"
#include "driver/targets.h"
#include "settings/settings.h"

static void check_system(Trap *trap, Text triple) {
    Text part = refused_triple_part(triple);
    if (part.size)
        fail(trap,
             "the target '%.*s' is not supported: lathe writes for Linux, Windows or no system, and not for '%.*s'",
             TEXT_ARG(triple), TEXT_ARG(part));
}

/* Whether an item of a data layout, such as "p:32:32", gives ordinary pointers a size other than `pointer_bits`. */
static bool is_other_pointer_size(Text item, unsigned pointer_bits) {
    Text space = text_split(&item, ':');
    Text size = text_split(&item, ':');
    if (!text_is(space, "p") && !text_is(space, "p0")) return false;
    uint64_t bits = 0;
    bool is_number = text_to_number(size, 10, &bits);
    return is_number && bits != pointer_bits;
}

/* Returns the item of the module's data layout that does not fit the target, or nothing. */
static Text unfit_layout_item(const Module *module) {
    for (Text rest = module->layout_string; rest.size;) {
        Text item = text_split(&rest, '-');
        bool is_big_endian = text_is(item, "E");
        if (is_big_endian || is_other_pointer_size(item, module->layout.pointer_bits)) return item;
    }
    return (Text){0};
}

static Text architecture_of(Text triple) { return text_split(&triple, '-'); }

/* No architecture means the host's, which then comes with the host's system. Returns null for one that lathe lacks. */
static const Target *target_for(Text architecture) {
    const Target *host = host_target();
    return !architecture.size || (host && is_word_of(host->names, architecture)) ? host : find_target(architecture);
}

/* The module's own layout holds unless -mtriple moves the module to another kind of machine. */
static void read_data_layout(Module *module, const CompileOptions *options) {
    Text unfit = unfit_layout_item(module);
    bool is_retargeted = options->triple && !text_is(module->triple, options->triple);
    const Target *own = target_for(architecture_of(module->triple));
    if (is_retargeted && (unfit.size || !own || own->isa != module->target->isa)) return;
    if (unfit.size) fail(module->arena->trap, "the data layout's '%.*s' does not fit the target", TEXT_ARG(unfit));
    /* Before LLVM 18 an i128 had the alignment of an i64, and front ends laid out their structs for that. */
    if (module->layout_string.size && !text_contains(module->layout_string, "i128:128"))
        module->layout.i128_alignment = 8;
}

void choose_target(Module *module, void *context) {
    const CompileOptions *options = context;
    Trap *trap = module->arena->trap;
    Text triple = options->triple ? text_of(options->triple) : module->triple;
    Text architecture = options->architecture ? text_of(options->architecture) : architecture_of(triple);
    const Target *target = target_for(architecture);
    if (!target)
        fail(trap, "unknown target '%.*s'; 'lathe --version' lists the targets",
             TEXT_ARG(options->architecture || !triple.size ? architecture : triple));
    check_system(trap, triple);
    if (triple.size) target = find_platform(word_at(target->names, 0), system_of(triple));
    if (!target)
        fail(trap, "the target '%.*s' is not supported: lathe has '%.*s' for other systems than '%s'", TEXT_ARG(triple),
             TEXT_ARG(architecture), system_of(triple));
    module->target = target;
    module->is_in_memory = options->output == OUTPUT_IN_MEMORY;
    if (module->is_in_memory && target != host_target())
        fail(trap, "the JIT cannot run code for '%.*s' on this machine",
             TEXT_ARG(target->platform->system ? triple : architecture));
    if (module->is_in_memory) module->target = jit_target();
    module->layout = target->platform->layout;
    module->stack_alignment = target->frame->stack_alignment;
    read_data_layout(module, options);
    module->triple = triple;
    FeatureSet features = 0;
    if (options->cpu && !target->cpus->cpu_features(text_of(options->cpu), &features))
        fail(trap, "unknown CPU '%s' for this target", options->cpu);
}
