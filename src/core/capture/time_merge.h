/* Puts the frames of several interfaces in order of time. Wireshark writes each interface's in batches, so
 * that they overlap by a fraction of a second. An interface's own frames keep their order. */
#pragma once

#include "capture/reader.h"

typedef struct pks_time_merge pks_time_merge;

pks_time_merge *pks_time_merge_new(void);
void pks_time_merge_free(pks_time_merge *merge);

/* Copies the record. */
void pks_time_merge_add(pks_time_merge *merge, const pks_record *record, uint32_t interface);

/* The earliest record, once no earlier one is to be expected. It is valid until the next call. */
bool pks_time_merge_take(pks_time_merge *merge, bool has_input_ended, pks_record *record);
