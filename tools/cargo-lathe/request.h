/* What the user asks of "cargo lathe": cargo's command line, with its aliases expanded. */
#pragma once
#include "../common/wrapper.h"

typedef struct Request {
    const char *command;        /* null where there is none */
    Words configs;              /* the values of --config */
    const char *target_folder;  /* of --target-dir, or null */
    const char *manifest;       /* of --manifest-path, or null */
    const char *package_folder; /* of "install --path", or null */
    bool wants_help;
    Words all;  /* every word */
    Words rest; /* all but the command, --config and --target-dir */
} Request;

/* Takes the words after "cargo lathe". */
Request read_request(Arena *arena, Words words);
/* Whether a request with a command compiles nothing, so that cargo can have it as it is. */
bool compiles_nothing(const Request *request);
/* Whether the command is another program's, such as nextest, and so need not take cargo's flags. */
bool is_external(const Request *request);
