/* Records what a front end says of its source: names, places, scopes and variables. debug_nodes.c makes LLVM's debug
 * information of it. */
#include "api/draft.h"

static bool set_name(LatheModule *module, const char **place, const char *name) {
    if (!is_draft(module)) return false;
    *place = name && *name ? draft_text(module, name).data : NULL;
    return is_sound(module);
}

bool lathe_name(LatheValue *value, const char *name) {
    if (!value) return false;
    return value->kind <= VALUE_GLOBAL ? is_draft(module_of_value(value))
                                       : set_name(module_of_value(value), &value->name, name);
}

bool lathe_name_block(LatheBlock *block, const char *name) {
    return block && set_name(module_of_block(block), &block->name, name);
}

static DraftScope *new_scope(DraftGlobal *function, DraftScope model) {
    DraftScope *scope = model.file ? draft_zeroed(function->module, sizeof *scope) : NULL;
    if (!scope) return NULL;
    *scope = model;
    scope->function = function;
    scope->id = function->module->draft->scopes.count;
    APPEND(function->module->draft->scopes, scope);
    return scope;
}

static bool move_to(DraftGlobal *function, DraftScope *scope, unsigned line, unsigned column) {
    /* LLVM's text has no room for a larger column. */
    DraftPlace place = {scope, line, column <= UINT16_MAX ? column : 0};
    const DraftPlace *copy = scope ? draft_copy(function->module, &place, sizeof place) : NULL;
    if (copy) function->place = copy;
    return copy;
}

/* The innermost scope that can have variables. */
static DraftScope *lexical_scope(const DraftPlace *place) {
    return place->scope->only_changes_file ? place->scope->parent : place->scope;
}

bool lathe_locate(LatheValue *function, const char *file, unsigned line, unsigned column) {
    DraftGlobal *owner = function_of(function);
    if (!owner) return false;
    if (!file || !*file) return misuse(owner->module, "a place needs the name of a file");
    DraftScope *scope = owner->place ? owner->place->scope : NULL;
    if (scope && strcmp(scope->file, file) != 0) scope = lexical_scope(owner->place);
    if (!scope || strcmp(scope->file, file) != 0)
        scope = new_scope(owner, (DraftScope){.parent = scope,
                                              .file = draft_text(owner->module, file).data,
                                              .line = line,
                                              .only_changes_file = scope != NULL});
    if (!owner->own_scope) owner->own_scope = scope;
    return move_to(owner, scope, line, column);
}

static DraftGlobal *with_place(DraftGlobal *function) {
    if (!function || !is_draft(function->module)) return NULL;
    if (function->place) return function;
    return misuse(function->module, "a function needs a place, from lathe_locate, before it has scopes or variables");
}

bool lathe_begin_scope(LatheValue *function) {
    DraftGlobal *owner = with_place(function_of(function));
    if (!owner) return false;
    const DraftPlace *place = owner->place;
    DraftScope inner = {.parent = lexical_scope(place), .file = place->scope->file, .line = place->line};
    return move_to(owner, new_scope(owner, inner), place->line, place->column);
}

bool lathe_end_scope(LatheValue *function) {
    DraftGlobal *owner = with_place(function_of(function));
    if (!owner) return false;
    const DraftPlace *place = owner->place;
    DraftScope *outer = lexical_scope(place)->parent;
    if (!outer) return misuse(owner->module, "a scope ends that has not begun");
    return move_to(owner, outer, place->line, place->column) &&
           lathe_locate(function, place->scope->file, place->line, place->column);
}

static bool add_description(DescriptionList *list, DraftDescription model) {
    LatheModule *module = module_of_value(model.address);
    if (!model.name || !*model.name) return misuse(module, "a variable that is described needs a name");
    model.name = draft_text(module, model.name).data;
    model.id = module->draft->description_count;
    DraftDescription *description = model.name ? (DraftDescription *)draft_copy(module, &model, sizeof model) : NULL;
    if (!description) return false;
    module->draft->description_count++;
    APPEND(*list, description);
    return true;
}

bool lathe_describe_memory(LatheValue *address, const char *name, unsigned parameter) {
    LatheModule *module = module_of_value(address);
    if (!is_draft(module)) return false;
    DraftDescription model = {.address = address, .name = name};
    if (address->kind == VALUE_GLOBAL && address->global->properties.kind == GLOBAL_VARIABLE)
        return add_description(&module->draft->descriptions, model);
    if (address->kind != VALUE_ALLOCA || address->count)
        return misuse(module, "only a global variable, or an alloca without a count, can be described");
    DraftGlobal *function = with_place(address->function);
    if (!function) return false;
    if (parameter > UINT16_MAX) return misuse(module, "a function has no parameter %u", parameter);
    if (parameter)
        FOR_LIST(other, function->descriptions)
            if (other->parameter == parameter) return misuse(module, "parameter %u is described twice", parameter);
    model.place = function->place;
    model.parameter = parameter;
    if (!add_description(&function->descriptions, model)) return false;
    address->holds_parameter = parameter;
    if (!address->name) address->name = function->descriptions.last->name;
    return true;
}

/* The variable stays in SSA form, and each assignment also goes to a slot that only a debugger reads. The optimizer
 * takes the slot away again, and notes where the values are. */
bool lathe_describe_variable(LatheVariable *variable, const char *name, unsigned parameter) {
    if (!variable) return false;
    DraftGlobal *function = with_place(variable->function);
    if (!function) return false;
    if (variable->shadow) return misuse(function->module, "a variable is described twice");
    variable->shadow = lathe_alloca(&(LatheBlock){.function = function}, variable->zero->type, NULL);
    if (!lathe_describe_memory(variable->shadow, name, parameter)) return false;
    variable->name = function->descriptions.last->name;
    return true;
}
