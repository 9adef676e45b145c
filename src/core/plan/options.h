/* Tables of stream settings and run options. They drive parsing, help, completion, the manual and forms. */
#pragma once

#include "plan/plan.h"

typedef enum {
    PKS_VALUE_FLAG,
    PKS_VALUE_TEXT,
    PKS_VALUE_PATH,  /* relative to the plan's folder */
    PKS_VALUE_PATHS, /* the same, of an option that may be given again */
    PKS_VALUE_PORT,
    PKS_VALUE_CHOICE, /* one of the words in `value_hint`, which | separates */
    PKS_VALUE_COUNT,
    PKS_VALUE_BYTES,
    PKS_VALUE_NUMBER,
    PKS_VALUE_DURATION,
    PKS_VALUE_RATE,
    PKS_VALUE_BIT_RATE,
} pks_value_kind;

enum {
    PKS_FOR_SEND = 1 << 0,
    PKS_FOR_TEST = 1 << 1,
    PKS_FOR_RFC2544 = 1 << 2,
    PKS_FOR_Y1564 = 1 << 3,
    PKS_FOR_MTU = 1 << 4,
    PKS_FOR_LOADS = PKS_FOR_TEST | PKS_FOR_RFC2544 | PKS_FOR_Y1564, /* the tests that judge a load */
    PKS_FOR_TESTS = PKS_FOR_LOADS | PKS_FOR_MTU,
    PKS_FOR_ALL = PKS_FOR_SEND | PKS_FOR_TESTS, /* that have ports and streams */
    PKS_FOR_STAMP = 1 << 5,
    PKS_FOR_RFC6349 = 1 << 6,
    PKS_FOR_SOCKETS = PKS_FOR_STAMP | PKS_FOR_RFC6349,
    PKS_FOR_ANY = PKS_FOR_ALL | PKS_FOR_SOCKETS,
};

typedef struct pks_option {
    const char *name; /* NULL ends a table */
    char short_name;
    pks_value_kind kind;
    unsigned commands;        /* PKS_FOR_* */
    const char *value_hint;   /* TIME, PORT, auto|fix|keep */
    const char *default_text; /* may be NULL */
    const char *label;        /* for forms; NULL if they have no box for it */
    const char *help;
    bool (*check)(const char *text, GError **error); /* beyond what `kind` checks; may be NULL */
} pks_option;

extern const pks_option pks_stream_settings[];
extern const pks_option pks_run_options[];
extern const pks_option pks_test_options[];     /* more run options, for all the tests */
extern const pks_option pks_standard_options[]; /* and for rfc2544, y1564 and mtu */
extern const pks_option pks_socket_options[];   /* and for those that use sockets */

/* From any table of run options; NULL if unknown. */
const pks_option *pks_run_option_find(const char *name);
const pks_option *pks_option_find(const pks_option *table, const char *name);
bool pks_option_check(const pks_option *option, const char *text, GError **error);

/* The `check` of every --threads. */
bool pks_check_threads(const char *text, GError **error);

/* The rows that any of `commands` take, each name once. Free the array; the rows are constant. */
GPtrArray *pks_run_options_for(unsigned commands);

/* The PKS_FOR_* bit of the plan's command. */
unsigned pks_plan_kind(const pks_plan *plan);

/* The row that gives `name` its meaning in this plan; NULL if unknown. */
const pks_option *pks_plan_option(const pks_plan *plan, const char *name);

/* Refuses unknown options, bad values and options that the plan's command does not take. */
bool pks_plan_check_options(const pks_plan *plan, GError **error);

/* A checked plan's option, else the table's default, else NULL, false or 0. */
const char *pks_plan_text(const pks_plan *plan, const char *name);
char *pks_plan_path(const pks_plan *plan, const char *name); /* also resolves a file: port */
bool pks_plan_flag(const pks_plan *plan, const char *name);
uint64_t pks_plan_whole(const pks_plan *plan, const char *name); /* a count, bytes, ns or bit/s, by kind */
double pks_plan_number(const pks_plan *plan, const char *name);  /* 10% is 0.1 */
