/* The documents of tx.h, for people. The caller frees each text. */
#pragma once

#include "report/json.h"

/* "Sending on eth1 (xdp, zero-copy), 4 threads, at 40.000 Gbit/s wire rate"; with no newline. */
char *pks_tx_text_heading(const json_t *report);

/* An interval's time, rates and frames so far; with no newline. */
char *pks_tx_text_live(const json_t *interval);

/* Lines of totals and rates, then a table where there are several streams, cut to `max_streams` rows. */
char *pks_tx_text_summary(const json_t *report, size_t max_streams);

/* A sentence with the asked and achieved rates; NULL if the rate was reached. */
char *pks_tx_text_shortfall(const json_t *report);

enum {
    PKS_MAX_NAME_COLUMNS = 40
};

/* A name padded to `columns` on a terminal, or cut and ended with a ~; with no control characters. */
char *pks_text_column(const char *name, size_t columns);
