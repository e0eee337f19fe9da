/* Lathe's diagnostics, in a form that C++ can read: the library's inner headers are for C alone. */
#pragma once
#include <lathe/lathe.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct PlainText {
    const char *data;
    size_t size;
} PlainText;

typedef struct PlainDiagnostic {
    bool is_of_frame; /* and otherwise of a call */
    bool is_error;
    PlainText function;
    uint32_t line, column;            /* 0 where not known */
    PlainText callee, note;           /* of a call */
    uint64_t frame_size, frame_limit; /* of a frame */
} PlainDiagnostic;

/* Those of the context's last compilation. */
size_t count_diagnostics(const LatheContext *context);
PlainDiagnostic diagnostic_at(const LatheContext *context, size_t index);
size_t count_assembler_warnings(const LatheContext *context);
PlainText assembler_warning_at(const LatheContext *context, size_t index);

#ifdef __cplusplus
}
#endif
