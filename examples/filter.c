/* Compiles the WHERE clause of a query, as a database would: at the fast tier for a few rows, and at the optimizing
 * tier for many. Each query's code is freed when it has run. */
#include <lathe/lathe.h>
#include <stdio.h>

enum { ROWS = 100000, MANY_ROWS = 10000 };
typedef enum Column { PRICE, QUANTITY, COLUMNS } Column;

/* A comparison of a column with a number, or else two clauses joined by LATHE_AND or LATHE_OR. */
typedef struct Clause {
    Column column;
    LathePredicate predicate;
    int64_t number;
    LatheBinary join;
    const struct Clause *left, *right;
} Clause;

/* Writes the numbers of the rows that match, and returns how many there are. */
typedef int64_t Filter(const int64_t *const *columns, int64_t rows, int64_t *matches);

static LatheValue *element(LatheBlock *block, LatheType *type, LatheValue *array, LatheValue *index) {
    return lathe_element_address(block, type, array, &index, 1);
}

static LatheValue *build_clause(LatheBlock *block, const Clause *clause, LatheValue *const *columns, LatheValue *row) {
    LatheType *number = lathe_type_of(row);
    if (clause->left) {
        LatheValue *left = build_clause(block, clause->left, columns, row);
        return lathe_binary(block, clause->join, left, build_clause(block, clause->right, columns, row));
    }
    LatheValue *field = lathe_load(block, number, element(block, number, columns[clause->column], row));
    return lathe_compare(block, clause->predicate, field, lathe_int(number, clause->number));
}

/* The loop has no branch on the data: it stores every row's number, and counts it only where it matches. */
static void build_filter(LatheModule *module, const Clause *clause) {
    LatheType *number = lathe_int_type(module, 64), *pointer = lathe_pointer_type(module);
    LatheValue *function = lathe_function(
        module, "filter", lathe_function_type(number, (LatheType *[]){pointer, number, pointer}, 3, false));
    LatheBlock *entry = lathe_block(function), *test = lathe_block(function), *body = lathe_block(function),
               *done = lathe_block(function);
    LatheVariable *row = lathe_variable(function, number), *count = lathe_variable(function, number);
    LatheValue *columns[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        columns[i] =
            lathe_load(entry, pointer, element(entry, pointer, lathe_parameter(function, 0), lathe_int(number, i)));
    lathe_jump(entry, test);
    lathe_branch(test, lathe_compare(test, LATHE_SLT, lathe_read(test, row), lathe_parameter(function, 1)), body, done);

    LatheValue *at = lathe_read(body, row), *found = lathe_read(body, count);
    LatheValue *matches = lathe_cast(body, LATHE_ZEXT, build_clause(body, clause, columns, at), number);
    lathe_store(body, at, element(body, number, lathe_parameter(function, 2), found));
    lathe_assign(body, count, lathe_binary(body, LATHE_ADD, found, matches));
    lathe_assign(body, row, lathe_binary(body, LATHE_ADD, at, lathe_int(number, 1)));
    lathe_jump(body, test);
    lathe_return(done, lathe_read(done, count));
}

static bool run_query(LatheContext *context, LatheJit *jit, const Clause *clause, const int64_t *const *columns,
                      int64_t rows) {
    static int64_t matches[ROWS];
    LatheModule *module = lathe_module_create(context, "query");
    build_filter(module, clause);
    lathe_set_option(context, "O", rows < MANY_ROWS ? "0" : "2");
    LatheCode *code = lathe_jit_add(jit, module);
    lathe_module_free(module);
    Filter *filter = code ? (Filter *)lathe_jit_lookup(jit, "filter") : NULL;
    if (!filter) return false;
    int64_t count = filter(columns, rows, matches);
    printf("%lld of %lld rows match; the last is row %lld\n", (long long)count, (long long)rows,
           count ? (long long)matches[count - 1] : -1);
    lathe_jit_remove(code);
    return true;
}

int main(void) {
    static int64_t prices[ROWS], quantities[ROWS];
    for (int i = 0; i < ROWS; i++) {
        prices[i] = i % 100;
        quantities[i] = i % 7;
    }
    const int64_t *columns[COLUMNS] = {prices, quantities};
    const Clause dear = {.column = PRICE, .predicate = LATHE_SGE, .number = 90},
                 few = {.column = QUANTITY, .predicate = LATHE_SLT, .number = 2};
    const Clause both = {.join = LATHE_AND, .left = &dear, .right = &few};

    LatheContext *context = lathe_context_create();
    LatheJit *jit = lathe_jit_create(context, NULL, NULL);
    bool has_run = run_query(context, jit, &dear, columns, 200) && run_query(context, jit, &both, columns, ROWS);
    if (!has_run) fprintf(stderr, "%s\n", lathe_error(context));
    lathe_context_free(context);
    return !has_run;
}
