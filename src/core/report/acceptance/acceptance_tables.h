/* The tables of a test's report, described once for both the terminal and the document. */
#pragma once

#include <stdbool.h>

#include "report/json.h"

typedef enum {
    PKS_CELL_TEXT,
    PKS_CELL_WORD, /* such as line_rate, shown with a space */
    PKS_CELL_VERDICT,
    PKS_CELL_ALLOWED, /* yes or no */
    PKS_CELL_ELAPSED, /* seconds, as 1:02:03.456 */
    PKS_CELL_COUNT,
    PKS_CELL_FAULTS, /* a count that stands out unless it is 0 */
    PKS_CELL_BYTES,
    PKS_CELL_BPS,
    PKS_CELL_PPS,
    PKS_CELL_NS,
    PKS_CELL_PERCENT,
    PKS_CELL_DECIMAL,
} pks_cell_kind;

typedef struct {
    const char *heading; /* NULL ends a table */
    const char *path;    /* in a row: lost, or rx.lost */
    pks_cell_kind kind;
} pks_column;

extern const pks_column pks_throughput_columns[], pks_latency_columns[], pks_frame_loss_columns[],
    pks_back_to_back_columns[], pks_recovery_columns[], pks_reset_columns[], pks_outage_columns[],
    pks_event_columns[], pks_step_columns[], pks_control_columns[], pks_path_columns[];

/* The loss and delay of a service's steps. Each limit follows the figure that it applies to. */
typedef struct {
    pks_column columns[12];
} pks_step_quality;

pks_step_quality pks_step_quality_of(const json_t *report);

const json_t *pks_json_at(const json_t *object, const char *path);

/* Whether any row has something to show in it. A direction is shown only where there are two. */
bool pks_column_is_used(const pks_column *column, const json_t *rows);
bool pks_column_is_figures(const pks_column *column);

/* "-" for what is missing. */
char *pks_cell_text(const json_t *value, pks_cell_kind kind);

/* "forward", or among named ports "a → b". */
char *pks_direction_text(const json_t *row);
char *pks_column_text(const pks_column *column, const json_t *row);

/* For the terminal; nothing if there are no rows. */
void pks_append_table(GString *text, const char *title, const pks_column *columns, const json_t *rows);

/* Whether it was made while its run went on, or from the log of a run that was killed. */
bool pks_report_is_unfinished(const json_t *report);

/* PASS, FAIL, INCONCLUSIVE, UNFINISHED; or MEASURED where there was no limit to pass. */
const char *pks_verdict_headline(const json_t *report);

/* "CIR 20 Mbit/s, EIR 0 bit/s, CBS 65,536 bytes". */
char *pks_service_terms_text(const json_t *service);

/* Whether any of its streams had a limit for outages. */
bool pks_report_times_outages(const json_t *report);

/* What was sent in the streams that must not arrive, and in the others. */
typedef struct {
    uint64_t frames, other_frames;
    double other_wire_bps;
} pks_barred;

pks_barred pks_barred_of(const json_t *report);

/* What a pass rests on, in a sentence. */
char *pks_pass_summary(const json_t *report);
