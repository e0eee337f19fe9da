/* The calls that -pg and -finstrument-functions ask for as a function starts and ends. */
#include "legalize/legalizer.h"

/* Every hook is told its caller's return address. Those of -finstrument-functions are first told the function. */
void call_hook(Builder *b, Text name) {
    Function *function = b->function;
    if (!name.size || function_flags(function) & ATTR_NAKED) return;
    Type type = function->address_type;
    function->needs_frame_pointer = true;
    Value record = build_op(b, OP_FRAME_ADDRESS, type, 0, 0, 0);
    Value arguments[] = {
        build_symbol(b, global_ref(function->id), is_near(function->global) ? ACCESS_DIRECT : ACCESS_GOT),
        build_unary(b, OP_PLAIN_ADDRESS, build_load(b, type, record, store_size(type), aligned_to(store_size(type))))};
    unsigned skipped = !text_starts_with(name, "__cyg_profile_func_");
    text_strip(&name, "\1");
    build_call(b, build_symbol(b, name_ref(function, name), ACCESS_GOT), TYPE_VOID, arguments + skipped, 2 - skipped);
}
