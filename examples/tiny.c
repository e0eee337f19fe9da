/* Tiny: a language of functions over 64-bit integers, compiled in one pass. docs/tutorial.md walks through it.
 *   tiny [-O0] PROGRAM           runs it
 *   tiny [-O0] PROGRAM OBJECT    writes an object, to be linked with cc */
#include <ctype.h>
#include <lathe/lathe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TOKEN = 32, MOST_NAMES = 256, MOST_PARAMETERS = 8, DEEPEST = 200 };

/* Tiny's runtime. A larger one would be written in C, and read from the bitcode of "clang -O2 -c -emit-llvm". */
static const char runtime[] = "@message = private constant [17 x i8] c\"division by zero\\00\"\n"
                              "declare i32 @puts(ptr)\n"
                              "declare void @exit(i32) noreturn\n"
                              "define i64 @tiny.divide(i64 %a, i64 %b) {\n"
                              "  switch i64 %b, label %usual [i64 0, label %zero  i64 -1, label %negate]\n"
                              "usual:\n"
                              "  %quotient = sdiv i64 %a, %b\n"
                              "  ret i64 %quotient\n"
                              "negate:\n"
                              "  %negation = sub i64 0, %a\n"
                              "  ret i64 %negation\n"
                              "zero:\n"
                              "  call i32 @puts(ptr @message)\n"
                              "  call void @exit(i32 1)\n"
                              "  unreachable\n"
                              "}\n";

typedef struct Name {
    char text[LONGEST_TOKEN];
    LatheValue *function, *slot; /* one of these is null */
} Name;

typedef struct Compiler {
    const char *path;
    FILE *source;
    int line, depth;
    char token[LONGEST_TOKEN]; /* empty at the end */
    LatheModule *module, *runtime;
    LatheType *number;
    LatheValue *print, *format, *function;
    LatheBlock *block; /* that the next instruction goes to */
    Name names[MOST_NAMES];
    int name_count;
} Compiler;

static _Noreturn void reject(const Compiler *c, const char *why) {
    fprintf(stderr, "tiny: line %d, at '%s': %s\n", c->line, c->token, why);
    exit(1);
}

/* A token is a word, a number or one other character. Spaces, comments and bytes beyond ASCII lie between tokens. */
static void advance(Compiler *c) {
    int next = getc(c->source), size = 0;
    for (bool in_comment = false; next != EOF && (in_comment || next == '#' || !isgraph(next));
         next = getc(c->source)) {
        in_comment = next != '\n' && (in_comment || next == '#');
        c->line += next == '\n';
    }
    for (; isalnum(next) && size < LONGEST_TOKEN - 1; next = getc(c->source)) c->token[size++] = (char)next;
    if (size)
        ungetc(next, c->source);
    else if (next != EOF)
        c->token[size++] = (char)next;
    c->token[size] = 0;
    if (isalnum(next)) reject(c, "this word is too long");
}

static bool accept(Compiler *c, const char *token) {
    if (strcmp(c->token, token) != 0) return false;
    advance(c);
    return true;
}

static void expect(Compiler *c, const char *token) {
    char why[LONGEST_TOKEN];
    snprintf(why, sizeof why, "expected '%s'", token);
    if (!accept(c, token)) reject(c, why);
}

static Name *define_name(Compiler *c) {
    if (!isalpha(*c->token) || c->name_count == MOST_NAMES) reject(c, "expected a name, and at most 256 of them");
    Name *name = memset(&c->names[c->name_count++], 0, sizeof *name);
    memcpy(name->text, c->token, LONGEST_TOKEN);
    advance(c);
    return name;
}

static const Name *use_name(Compiler *c) {
    for (int i = c->name_count; i--;)
        if (accept(c, c->names[i].text)) return &c->names[i];
    reject(c, "expected a name that is defined");
}

static LatheValue *expression(Compiler *c, int level);

static LatheValue *call(Compiler *c, LatheValue *function) {
    LatheValue *arguments[MOST_PARAMETERS];
    size_t count = 0;
    expect(c, "(");
    while (!accept(c, ")")) {
        if (count == MOST_PARAMETERS) reject(c, "too many arguments");
        if (count) expect(c, ",");
        arguments[count++] = expression(c, 0);
    }
    return lathe_call(c->block, NULL, function, arguments, count);
}

static LatheValue *operand(Compiler *c) {
    LatheValue *value = NULL;
    if (++c->depth > DEEPEST) reject(c, "this nests too deep");
    if (isdigit(*c->token)) {
        value = lathe_int(c->number, strtoll(c->token, NULL, 10));
        advance(c);
    } else if (accept(c, "(")) {
        value = expression(c, 0);
        expect(c, ")");
    } else {
        const Name *name = use_name(c);
        value = name->function ? call(c, name->function) : lathe_load(c->block, c->number, name->slot);
    }
    c->depth--;
    return value;
}

/* Division is a call of the runtime, which the optimizer inlines. */
static LatheValue *apply(Compiler *c, char sign, LatheValue *left, LatheValue *right) {
    if (sign == '+' || sign == '-') return lathe_binary(c->block, sign == '+' ? LATHE_ADD : LATHE_SUB, left, right);
    if (sign == '*') return lathe_binary(c->block, LATHE_MUL, left, right);
    if (sign == '%') return apply(c, '-', left, apply(c, '*', apply(c, '/', left, right), right));
    if (sign == '/')
        return lathe_call(c->block, NULL, lathe_import(c->module, c->runtime, "tiny.divide"),
                          (LatheValue *[]){left, right}, 2);
    return lathe_cast(c->block, LATHE_ZEXT, lathe_compare(c->block, sign == '<' ? LATHE_SLT : LATHE_SGT, left, right),
                      c->number);
}

/* The signs of each level bind more tightly than those of the one before. */
static LatheValue *expression(Compiler *c, int level) {
    static const char *const levels[] = {"<>", "+-", "*/%", NULL};
    if (!levels[level]) return operand(c);
    LatheValue *value = expression(c, level + 1);
    for (char sign; (sign = *c->token) && strchr(levels[level], sign);) {
        advance(c);
        value = apply(c, sign, value, expression(c, level + 1));
    }
    return value;
}

/* A variable is a slot in memory, which the optimizer turns into values. `parameter` counts from 1, and 0 is none. */
static void define_variable(Compiler *c, Name *name, LatheValue *value, unsigned parameter) {
    name->slot = lathe_alloca(c->block, c->number, NULL);
    lathe_describe_memory(name->slot, name->text, parameter);
    lathe_store(c->block, value, name->slot);
}

static void statement(Compiler *c);

/* Statements in braces. Their variables end with them. */
static void body(Compiler *c) {
    int outer_names = c->name_count;
    if (++c->depth > DEEPEST) reject(c, "this nests too deep");
    expect(c, "{");
    while (strcmp(c->token, "}") != 0) statement(c);
    lathe_locate(c->function, c->path, (unsigned)c->line, 0);
    advance(c);
    c->name_count = outer_names;
    c->depth--;
}

/* A loop is a choice whose body leads back to its test. */
static void choice(Compiler *c, bool repeats) {
    LatheBlock *test = lathe_block(c->function), *inside = lathe_block(c->function), *after = lathe_block(c->function);
    lathe_jump(c->block, test);
    c->block = test;
    lathe_branch(test, lathe_compare(test, LATHE_NE, expression(c, 0), lathe_zero(c->number)), inside, after);
    c->block = inside;
    lathe_begin_scope(c->function);
    body(c);
    lathe_end_scope(c->function);
    lathe_jump(c->block, repeats ? test : after);
    c->block = after;
}

static void statement(Compiler *c) {
    lathe_locate(c->function, c->path, (unsigned)c->line, 0);
    bool repeats = accept(c, "while");
    if (repeats || accept(c, "if")) {
        choice(c, repeats);
        return;
    }
    if (accept(c, "return")) {
        lathe_return(c->block, expression(c, 0));
        c->block = lathe_block(c->function); /* for what follows, which nothing reaches */
    } else if (accept(c, "print")) {
        lathe_call(c->block, NULL, c->print, (LatheValue *[]){c->format, expression(c, 0)}, 2);
    } else if (accept(c, "let")) {
        Name *name = define_name(c);
        expect(c, "=");
        define_variable(c, name, lathe_zero(c->number), 0);
        lathe_store(c->block, expression(c, 0), name->slot);
    } else {
        LatheValue *slot = use_name(c)->slot;
        expect(c, "=");
        lathe_store(c->block, expression(c, 0), slot);
    }
    expect(c, ";");
}

static void function(Compiler *c) {
    expect(c, "fn");
    Name *name = define_name(c);
    int outer_names = c->name_count;
    LatheType *types[MOST_PARAMETERS];
    unsigned count = 0;
    expect(c, "(");
    for (; !accept(c, ")"); types[count++] = c->number) {
        if (count == MOST_PARAMETERS) reject(c, "too many parameters");
        if (count) expect(c, ",");
        define_name(c);
    }
    c->function = name->function =
        lathe_function(c->module, name->text, lathe_function_type(c->number, types, count, false));
    c->block = lathe_block(c->function);
    lathe_locate(c->function, c->path, (unsigned)c->line, 0);
    for (unsigned i = 0; i < count; i++)
        define_variable(c, &c->names[outer_names + (int)i], lathe_parameter(c->function, i), i + 1);
    body(c);
    lathe_return(c->block, lathe_zero(c->number));
    c->name_count = outer_names;
}

static void program(Compiler *c) {
    LatheType *pointer = lathe_pointer_type(c->module);
    c->number = lathe_int_type(c->module, 64);
    c->print =
        lathe_function(c->module, "printf", lathe_function_type(lathe_int_type(c->module, 32), &pointer, 1, true));
    c->format = lathe_string(c->module, "%lld\n");
    for (advance(c); *c->token;) function(c);
}

static bool run(LatheContext *context, LatheModule *module, int *status) {
    LatheJit *jit = lathe_jit_create(context, NULL, NULL);
    int64_t (*start)(void) = lathe_jit_add(jit, module) ? (int64_t(*)(void))lathe_jit_lookup(jit, "main") : NULL;
    if (start) *status = (int)start();
    return start;
}

int main(int count, char **arguments) {
    static Compiler c = {.line = 1};
    bool is_plain = count > 1 && !strcmp(arguments[1], "-O0");
    count -= is_plain;
    arguments += is_plain;
    if (count < 2 || count > 3 || !(c.source = fopen(arguments[1], "r"))) {
        fputs("usage: tiny [-O0] PROGRAM [OBJECT], where PROGRAM is a file that can be read\n", stderr);
        return 1;
    }
    LatheContext *context = lathe_context_create();
    if (is_plain) lathe_set_option(context, "O", "0");
    c.path = arguments[1];
    c.runtime = lathe_module_load(context, "runtime", runtime, sizeof runtime - 1);
    c.module = lathe_module_create(context, arguments[1]);
    program(&c);
    fclose(c.source);
    int status = 0;
    bool is_done = count == 3 ? lathe_compile_to_file(c.module, arguments[2]) : run(context, c.module, &status);
    if (!is_done) fprintf(stderr, "tiny: %s\n", lathe_error(context));
    lathe_context_free(context);
    return is_done ? status : 1;
}
