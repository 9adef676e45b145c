/* Counts the frames of a capture that an edit passed over, so that none is passed over in silence. */
#pragma once

#include "capture/frame_notes.h"
#include "plan/spec.h"

typedef struct {
    const pks_stream_spec *spec;
    uint64_t frames;
    pks_frame_notes *lacking; /* for each of the spec's fields */
    pks_frame_notes missed_pops[PKS_MAX_LAYERS], missed_pushes[PKS_MAX_LAYERS];
    pks_frame_notes hidden_packets, keyed_checks, signed_trailers, missed_payloads;
    uint64_t met_rules;
} pks_edit_counts;

void pks_edit_counts_init(pks_edit_counts *counts, const pks_stream_spec *spec);
void pks_edit_counts_add(pks_edit_counts *counts, uint64_t frame_number, const pks_frame *edited);

/* Refuses a field that no frame has. */
bool pks_edit_counts_check(const pks_edit_counts *counts, GError **error);
void pks_edit_counts_warn(const pks_edit_counts *counts, GPtrArray *warnings);
void pks_edit_counts_clear(pks_edit_counts *counts);

void pks_edit_counts_warn_of_template(const pks_stream_spec *spec, const pks_frame *edited,
                                      GPtrArray *warnings);
