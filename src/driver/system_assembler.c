#include "driver/system_assembler.h"
#include "support/file.h"
#include "support/process.h"

static Text first_complaint(Text complaints) {
    Text line = text_split(&complaints, '\n');
    return text_contains(line, "Assembler messages") ? text_split(&complaints, '\n') : line;
}

/* GNU as only warns of some values that LLVM refuses, and goes on with another value. Returns that line, or nothing. */
static Text first_changed_value(Text complaints) {
    while (complaints.size) {
        Text line = text_split(&complaints, '\n');
        if (text_contains(line, "truncated to") || text_contains(line, "division by zero") ||
            text_contains(line, "shift count"))
            return line;
    }
    return TEXT("");
}

static Text copy_file(Arena *arena, const char *path) {
    InputFile file = read_file(arena, path);
    Trap *outer = arena->trap, inner = {0};
    arena->trap = &inner;
    volatile Text copy = {0};
    if (!setjmp(inner.jump)) copy = arena_text(arena, file.contents);
    arena->trap = outer;
    close_file(&file);
    if (!copy.data) pass_on_failure(outer, &inner);
    return copy;
}

static Text assemble_in(Arena *arena, const char *program, const char *folder, const TextVector *assembly) {
    Surroundings files = {.input = arena_format(arena, "%s/source", folder).data,
                          .errors = arena_format(arena, "%s/complaints", folder).data,
                          .purpose = "; assembly text needs the system's assembler"};
    const char *object = arena_format(arena, "%s/object", folder).data, *words[] = {program, "-o", object};
    write_file(arena, files.input, assembly->items, assembly->count);
    if (run_program(arena, (Words){words, COUNT_OF(words), COUNT_OF(words)}, files)) {
        Text complaint = first_complaint(copy_file(arena, files.errors));
        fail(arena->trap, "'%s' rejects the assembly text: %.*s", program, TEXT_ARG(complaint));
    }
    Text warning = first_changed_value(copy_file(arena, files.errors));
    if (warning.size) fail(arena->trap, "'%s' changes a value in the assembly text: %.*s", program, TEXT_ARG(warning));
    return copy_file(arena, object);
}

Text run_assembler(Arena *arena, const char *program, const TextVector *assembly) {
    const char *folder = make_temporary_folder(arena);

    Trap *outer = arena->trap;
    Trap inner = {.file = outer->file};
    arena->trap = &inner;
    if (setjmp(inner.jump)) {
        arena->trap = outer;
        remove_folder(folder);
        pass_on_failure(outer, &inner);
    }
    Text object = assemble_in(arena, program, folder, assembly);
    arena->trap = outer;
    remove_folder(folder);
    return object;
}
