/* Words an error, with the place where it happened, and jumps to the trap. */
#include "support/trap.h"

#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_NAME_SHOWN = 200, LONGEST_PATH_SHOWN = 160, LONGEST_SIZE_SHOWN = 20 };
enum { DELETE_CHARACTER = 0x7f };

typedef struct LineAndColumn {
    size_t line, column; /* from 1 */
} LineAndColumn;

static LineAndColumn locate_in_text(const char *source, const char *position) {
    size_t line = 1;
    const char *line_start = source;
    for (const char *c = source; c < position; c++) {
        bool ends_line = *c == '\n' || (*c == '\r' && c[1] != '\n');
        if (!ends_line) continue;
        line++;
        line_start = c + 1;
    }
    return (LineAndColumn){line, (size_t)(position - line_start) + 1};
}

void reset_trap(Trap *trap, const char *file) {
    trap->file = file;
    trap->function = (Text){0};
    trap->source = trap->position = NULL;
    trap->explain = NULL;
    trap->needs_assembler = false;
    trap->lacks_memory = false;
}

void write_message(Trap *trap, const char *format, va_list arguments) {
    char position[sizeof "::" + LONGEST_SIZE_SHOWN + LONGEST_SIZE_SHOWN] = "";
    char function[sizeof "in function '': " + LONGEST_NAME_SHOWN] = "";
    if (trap->source && trap->position) {
        LineAndColumn at = locate_in_text(trap->source, trap->position);
        snprintf(position, sizeof position, ":%zu:%zu", at.line, at.column);
    }
    if (trap->function.size) {
        Text shown = {trap->function.data, MIN(trap->function.size, LONGEST_NAME_SHOWN)};
        snprintf(function, sizeof function, "in function '%.*s': ", TEXT_ARG(shown));
    }
    Text file = text_of(trap->file);
    if (file.size > LONGEST_PATH_SHOWN) file = text_after(file, file.size - LONGEST_PATH_SHOWN);
    int used = snprintf(trap->message, MESSAGE_SIZE, "%.*s%s%serror: %s", TEXT_ARG(file), position,
                        file.size ? ": " : "", function);

    trap->cause_start = (size_t)used - strlen(function);
    vsnprintf(trap->message + used, MESSAGE_SIZE - (size_t)used, format, arguments);

    /* Names from the input must not break the line or drive the terminal. */
    for (char *c = trap->message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == DELETE_CHARACTER) *c = '?';
}

void fail(Trap *trap, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_message(trap, format, arguments);
    va_end(arguments);
    if (trap->explain && !trap->lacks_memory) trap->explain(trap);
    trap->explain = NULL;
    longjmp(trap->jump, 1);
}

void pass_on_failure(Trap *trap, const Trap *caught) {
    memcpy(trap->message, caught->message, MESSAGE_SIZE);
    trap->cause_start = caught->cause_start;
    trap->lacks_memory = caught->lacks_memory;
    trap->needs_assembler = caught->needs_assembler;
    longjmp(trap->jump, 1);
}
