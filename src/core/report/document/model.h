/* What a document holds, for the code that draws it. Its text is UTF-8 that XML can carry. */
#pragma once

#include "report/document/document.h"

typedef enum {
    PKS_BLOCK_HEADING,
    PKS_BLOCK_SUBHEADING,
    PKS_BLOCK_PARAGRAPH,
    PKS_BLOCK_NOTE,
    PKS_BLOCK_PREFORMATTED,
    PKS_BLOCK_LIST,       /* a cell for each item */
    PKS_BLOCK_BANNER,     /* the headline, then the details */
    PKS_BLOCK_FIGURES,    /* pairs: label, value */
    PKS_BLOCK_FACTS,      /* pairs: key, value */
    PKS_BLOCK_SIGNATURES, /* pairs: party, name */
    PKS_BLOCK_TABLE,      /* the headings, then whole rows */
    PKS_BLOCK_CHART,      /* a cell for any caption */
} pks_block_kind;

typedef struct {
    char *text;
    pks_emphasis emphasis;
    bool is_figure; /* in a table */
} pks_cell;

typedef struct {
    pks_block_kind kind;
    GArray *cells;
    guint columns;
    bool is_kept_whole;
    pks_chart *chart;
} pks_block;

typedef struct {
    char *group, *name, *message, *details;
    pks_verdict verdict;
} pks_case;

struct pks_document {
    char *title, *subtitle, *footer; /* the last two may be "" */
    pks_logo *logo;
    GArray *blocks, *cases;
};

/* Past the last cell, an empty one. */
const pks_cell *pks_block_cell(const pks_block *block, guint index);

static inline const char *pks_block_text(const pks_block *block, guint index)
{
    return pks_block_cell(block, index)->text;
}

/* Of a table, with its headings. */
static inline guint pks_block_rows(const pks_block *block)
{
    return (block->cells->len + block->columns - 1) / block->columns;
}

/* What a party fills in. */
extern const char *const pks_signature_lines[3];
