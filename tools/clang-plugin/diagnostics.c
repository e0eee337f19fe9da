#include "diagnostics.h"
#include "api/context.h"

#include <assert.h>

static PlainText plain(Text text) { return (PlainText){text.data, text.size}; }

size_t count_diagnostics(const LatheContext *context) { return context->result.diagnostics.count; }

PlainDiagnostic diagnostic_at(const LatheContext *context, size_t index) {
    assert(index < count_diagnostics(context));
    const Diagnostic *diagnostic = &context->result.diagnostics.items[index];
    return (PlainDiagnostic){.is_of_frame = diagnostic->kind == DIAGNOSTIC_LARGE_FRAME,
                             .is_error = diagnostic->kind == DIAGNOSTIC_FORBIDDEN_CALL,
                             .function = plain(diagnostic->function),
                             .callee = plain(diagnostic->callee),
                             .note = plain(diagnostic->note),
                             .line = diagnostic->line,
                             .column = diagnostic->column,
                             .frame_size = diagnostic->frame_size,
                             .frame_limit = diagnostic->frame_limit};
}

size_t count_assembler_warnings(const LatheContext *context) { return context->assembler_warnings.count; }

PlainText assembler_warning_at(const LatheContext *context, size_t index) {
    assert(index < count_assembler_warnings(context));
    return plain(context->assembler_warnings.items[index]);
}
