/* Runs GNU as on a module's assembly text, in a temporary folder, and reads its messages. They look like this:
 *
 *     {standard input}: Assembler messages:
 *     {standard input}:12: Warning: value 0x12c truncated to 0x2c
 */
#include "driver/system_assembler.h"
#include "support/file.h"

#define WARNING_MARK "Warning: "

/* The first error, or else the first line that is neither the heading nor a warning. */
static Text first_complaint(Text messages) {
    Text other = {0};
    while (messages.size) {
        Text line = text_take_line(&messages);
        if (text_contains(line, "Error: ")) return line;
        if (!other.size && !text_contains(line, "Assembler messages") && !text_contains(line, WARNING_MARK))
            other = line;
    }
    return other;
}

/* GNU as only warns of some values that LLVM refuses, and goes on with another value. */
static bool tells_of_changed_value(Text line) {
    return text_contains(line, "truncated to") || text_contains(line, "division by zero") ||
           text_contains(line, "shift count");
}

/* GNU as expects certain flags and types of sections by their names. Lathe's own directives may rightly differ. */
static bool tells_of_unusual_section(Text line) {
    return text_contains(line, "section attributes for") || text_contains(line, "section type for");
}

/* What follows the mark, made safe for a terminal. The place before it is in a text that the user never sees. */
static Text warning_in(Arena *arena, Text line) {
    while (!text_strip(&line, WARNING_MARK)) line = text_after(line, 1);
    char *copy = arena_copy(arena, line.data, line.size);
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)copy[i] < ' ' || copy[i] == '\x7f') copy[i] = '?';
    return (Text){copy, line.size};
}

/* Reads the messages of a run that succeeded. */
static TextVector collect_warnings(Arena *arena, const char *program, const AssemblerSettings *settings,
                                   Text messages) {
    TextVector warnings = {0};
    while (messages.size) {
        Text line = text_take_line(&messages);
        if (tells_of_changed_value(line))
            fail(arena->trap, "'%s' changes a value in the assembly text: %.*s", program, TEXT_ARG(line));
        if (settings->hides_warnings || !text_contains(line, WARNING_MARK) || tells_of_unusual_section(line)) continue;
        Text warning = warning_in(arena, line);
        if (settings->fails_on_warnings)
            fail(arena->trap, "'%s' warns of the assembly text, and its warnings are fatal: %.*s", program,
                 TEXT_ARG(warning));
        Text message = arena_format(arena, "'%s' warns of the assembly text: %.*s", program, TEXT_ARG(warning));
        PUSH(arena, warnings, message);
    }
    return warnings;
}

/* Copies the file's contents to the arena. The file is closed even where memory runs out. */
static Text copy_of_file(Arena *arena, const char *path) {
    InputFile file = read_file(arena, path);
    Trap *outer = arena->trap;
    Trap inner = {0};
    arena->trap = &inner;
    if (setjmp(inner.jump)) {
        arena->trap = outer;
        close_file(&file);
        pass_on_failure(outer, &inner);
    }
    Text copy = arena_text(arena, file.contents);
    arena->trap = outer;
    close_file(&file);
    return copy;
}

static Assembled assemble_in(Arena *arena, const char *folder, const char *program, const AssemblerSettings *settings,
                             const TextVector *assembly) {
    Surroundings files = {.input = arena_format(arena, "%s/source", folder).data,
                          .errors = arena_format(arena, "%s/messages", folder).data,
                          .purpose = arena_format(arena, "; %s", settings->reason).data};
    const char *object = arena_format(arena, "%s/object", folder).data;
    Words command = {0};
    PUSH(arena, command, program);
    PUSH(arena, command, "-o");
    PUSH(arena, command, object);
    if (settings->compresses_debug_sections) PUSH(arena, command, "--compress-debug-sections=zlib");
    /* As a word of its own, a folder that starts with '@' would name a file of arguments. */
    FOR_EACH(searched, settings->include_folders)
        if (**searched) PUSH(arena, command, arena_format(arena, "-I%s", *searched).data);

    write_file(arena, files.input, assembly->items, assembly->count);
    int status = run_program(arena, command, files);
    Text messages = copy_of_file(arena, files.errors);
    if (status) {
        Text complaint = first_complaint(messages);
        fail(arena->trap, "'%s' rejects the assembly text: %.*s", program, TEXT_ARG(complaint));
    }
    TextVector warnings = collect_warnings(arena, program, settings, messages);
    return (Assembled){copy_of_file(arena, object), warnings};
}

Assembled run_assembler(Arena *arena, const char *program, const AssemblerSettings *settings,
                        const TextVector *assembly) {
    const char *folder = make_temporary_folder(arena);

    Trap *outer = arena->trap;
    Trap inner = {.file = outer->file};
    arena->trap = &inner;
    if (setjmp(inner.jump)) {
        arena->trap = outer;
        remove_folder(folder);
        pass_on_failure(outer, &inner);
    }
    Assembled assembled = assemble_in(arena, folder, program, settings, assembly);
    arena->trap = outer;
    remove_folder(folder);
    return assembled;
}
