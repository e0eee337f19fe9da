/* Decides each diagnostic's severity from the job's -W flags, as clang would, and prints it in clang's form. */
#include "warnings.h"
#include "api/context.h"

#include <stdio.h>

typedef enum Severity { IGNORED, WARNING, ERROR } Severity;

/* Clang also knows "frame-larger-than=" as a group's name. */
static bool names_group(Text name, const char *group) {
    return text_strip(&name, group) && (!name.size || text_is(name, "="));
}

/* A later flag overrides an earlier one, except that -w silences all, and -WNAME leaves an error as it is. */
static Severity severity_of_group(Words job, const char *group) {
    Severity severity = WARNING;
    bool all_are_errors = false; /* by -Werror */
    bool is_exempt = false;      /* from that, by -Wno-error=GROUP */
    FOR_EACH(word, job) {
        Text name = text_of(*word);
        if (text_is(name, "-w")) return IGNORED;
        if (!text_strip(&name, "-W")) continue;
        bool is_on = !text_strip(&name, "no-");
        if (text_is(name, "error")) {
            all_are_errors = is_on;
        } else if (text_strip(&name, "error=")) {
            if (!names_group(name, group)) continue;
            is_exempt = !is_on;
            if (is_on) severity = ERROR;
            if (is_exempt && severity == ERROR) severity = WARNING;
        } else if (names_group(name, group)) {
            severity = is_on ? MAX(severity, WARNING) : IGNORED;
        } else if (text_is(name, "everything") && !is_on) {
            severity = IGNORED;
        }
    }
    return severity == WARNING && all_are_errors && !is_exempt ? ERROR : severity;
}

/* Null for what is always an error. */
static const char *group_of(DiagnosticKind kind) {
    switch (kind) {
    case DIAGNOSTIC_DISCOURAGED_CALL: return "attribute-warning";
    case DIAGNOSTIC_LARGE_FRAME: return "frame-larger-than";
    default: return NULL;
    }
}

/* Returns whether it is an error. A diagnostic without a group always is. */
static bool print_diagnostic(Words job, const char *group, Text place, Text message) {
    Severity severity = group ? severity_of_group(job, group) : ERROR;
    if (severity == IGNORED) return false;
    bool is_error = severity == ERROR;
    fprintf(stderr, "%.*s: %s: %.*s", TEXT_ARG(place), is_error ? "error" : "warning", TEXT_ARG(message));
    if (group) fprintf(stderr, " [%s-W%s]", is_error ? "-Werror," : "", group);
    fputc('\n', stderr);
    return is_error;
}

bool print_diagnostics(Arena *arena, const LatheContext *context, Words job) {
    Text source = text_of(LAST(job));
    bool has_errors = false;
    FOR_EACH(diagnostic, context->result.diagnostics) {
        Text place = diagnostic->line ? place_of_diagnostic(arena, diagnostic) : source;
        has_errors |= print_diagnostic(job, group_of(diagnostic->kind), place, describe_diagnostic(arena, diagnostic));
    }
    FOR_EACH(warning, context->assembler_warnings) has_errors |= print_diagnostic(job, "inline-asm", source, *warning);
    return !has_errors;
}
