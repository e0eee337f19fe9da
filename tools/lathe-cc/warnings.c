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
    bool all_are_errors = false, is_exempt = false;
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

bool print_diagnostics(Arena *arena, const LatheContext *context, Words job) {
    bool is_sound = true;
    FOR_EACH(diagnostic, context->result.diagnostics) {
        const char *group = group_of(diagnostic->kind);
        Severity severity = group ? severity_of_group(job, group) : ERROR;
        if (severity == IGNORED) continue;
        Text place = diagnostic->line ? place_of_diagnostic(arena, diagnostic) : text_of(LAST(job));
        Text message = describe_diagnostic(arena, diagnostic);
        Text flags = group ? arena_format(arena, " [%s-W%s]", severity == ERROR ? "-Werror," : "", group) : TEXT("");
        fprintf(stderr, "%.*s: %s: %.*s%.*s\n", TEXT_ARG(place), severity == ERROR ? "error" : "warning",
                TEXT_ARG(message), TEXT_ARG(flags));
        is_sound &= severity != ERROR;
    }
    return is_sound;
}
