/* A file, plain or compressed with gzip, zstd or lz4, as the stdio stream that libpcap wants. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

typedef struct pks_input pks_input;

/* `name` must outlive it. Closing *stream frees it. What is read is copied to `copy_fd` unless that is -1. */
pks_input *pks_input_open(const char *path, const char *name, int copy_fd, FILE **stream, GError **error);

/* Why reading failed, where the fault lay below the capture's format; else NULL. */
const GError *pks_input_error(const pks_input *input);

bool pks_input_is_empty(const pks_input *input);
bool pks_input_is_compressed(const pks_input *input); /* after a read */
bool pks_input_is_cut_off(const pks_input *input);    /* the compressed stream ended early */
uint64_t pks_input_position(const pks_input *input);
