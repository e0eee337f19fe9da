/* Errors. A failure leaves through one longjmp to whoever set the trap, who then frees the arenas.
 * The trap knows where the work stands, so a message need only say what is wrong. */
#pragma once
#include "support/text.h"

#include <setjmp.h>
#include <stdarg.h>

enum { MESSAGE_SIZE = 640 };

typedef struct Trap {
    jmp_buf jump;
    const char *file;
    Text function;        /* empty outside a function */
    const char *source;   /* the start of a textual input, or null */
    const char *position; /* within `source`, or what `explain` takes; or null */
    /* May be null. Adds to the message of a failure where `position` is, in something that is no text. */
    void (*explain)(struct Trap *trap);
    const void *explained; /* for that function */
    bool needs_assembler;  /* the failure is assembly text that only the system's assembler can take */
    bool lacks_memory;     /* the failure is an arena that could not grow */
    char message[MESSAGE_SIZE];
    size_t cause_start; /* in the message, after its file and position */
} Trap;

/* Forgets where the last work stood and how it failed, but keeps its message. `file` may be null. */
void reset_trap(Trap *trap, const char *file);
/* Leaves one line in the trap: "FILE:LINE:COLUMN: error: in function 'NAME': MESSAGE". */
_Noreturn void fail(Trap *trap, const char *format, ...) PRINTF_LIKE(2);
/* The same without the jump. */
void write_message(Trap *trap, const char *format, va_list arguments);
/* Springs `trap` with the failure that another one caught. */
_Noreturn void pass_on_failure(Trap *trap, const Trap *caught);
