/* A file that is replaced whole on commit, or not at all. A symbolic link is followed and the file's mode is
 * kept. What cannot be replaced is written in place: "-" (stdout), a FIFO, a device such as /dev/null. */
#pragma once

#include "base/error.h"

typedef struct pks_output pks_output;

pks_output *pks_output_open(const char *path, GError **error);
bool pks_output_write(pks_output *output, const void *bytes, size_t size, GError **error);
bool pks_output_commit(pks_output *output, GError **error);

bool pks_output_is_in_place(const pks_output *output);

/* Without a commit, this leaves the old file as it was. */
void pks_output_free(pks_output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_output, pks_output_free)

/* All of the above at once. */
bool pks_output_save(const char *path, const void *bytes, size_t size, GError **error);
