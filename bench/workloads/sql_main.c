// Runs the SQL on standard input against an in-memory database and prints each row.
#include "sqlite3.h"
#include <stdio.h>

static int print_row(void *unused, int columns, char **values, char **names) {
    for (int i = 0; i < columns; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < columns ? '|' : '\n');
    return 0;
}

int main(int argc, char **argv) {
    static char script[1 << 16];
    int used = snprintf(script, sizeof script, "CREATE TABLE scale AS SELECT %s AS factor;", argv[1]);
    fread(script + used, 1, sizeof script - used - 1, stdin);
    sqlite3 *db;
    char *error = NULL;
    if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, script, print_row, NULL, &error)) {
        fprintf(stderr, "%s\n", error ? error : "cannot open the database");
        return 1;
    }
    return sqlite3_close(db);
}
