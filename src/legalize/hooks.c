/* The calls that -pg and -finstrument-functions ask for as a function starts and ends. */
#include "legalize/legalizer.h"

/* Every hook is told its caller's return address. Those of -finstrument-functions are first told the function. */
static void call_hook(Builder *b, Text name) {
    Function *function = b->function;
    if (!name.size || function_flags(function) & ATTR_NAKED) return;
    Type type = function->address_type;
    function->needs_frame_pointer = true;
    Value slot = build_op(b, OP_RETURN_SLOT, type, 0, 0, 0);
    Value self = build_symbol(b, global_ref(function->id), symbol_access(function->module, function->global));
    Value saved = build_load(b, type, slot, 0, aligned_to(store_size(type)));
    Value return_address = build_unary(b, OP_PLAIN_ADDRESS, saved);

    bool is_told_function = text_starts_with(name, "__cyg_profile_func_");
    text_strip(&name, "\1"); /* LLVM's mark for a name that must not be mangled */
    Value hook = build_symbol(b, name_ref(function, name), ACCESS_GOT);
    if (is_told_function)
        build_call(b, hook, TYPE_VOID, (Value[]){self, return_address}, 2);
    else
        build_call(b, hook, TYPE_VOID, &return_address, 1);
}

void call_entry_hooks(Builder *b) {
    call_hook(b, b->function->global->options->entry_hook);
    call_hook(b, b->function->global->options->inner_entry_hook);
}

void call_exit_hooks(Builder *b) {
    call_hook(b, b->function->global->options->inner_exit_hook);
    call_hook(b, b->function->global->options->exit_hook);
}
