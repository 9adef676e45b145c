/* A test's report so far, from its start line and its interval lines: as it runs, or from the log of one that
 * was killed. It takes no more room after a day than after ten minutes. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef struct pks_journal pks_journal;

/* These take any JSON. */
pks_journal *pks_journal_new(json_t *start);
void pks_journal_add(pks_journal *journal, json_t *interval);
void pks_journal_free(pks_journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_journal, pks_journal_free)

/* Unfinished and inconclusive, whatever the counts, which are those of the latest phase. It shares nothing
 * with the journal. */
json_t *pks_journal_report(const pks_journal *journal);
