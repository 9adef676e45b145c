/* The files of a rotated capture. */
#pragma once

#include "base/error.h"

/* Expands folders and patterns, and sorts by the time of each file's first frame, because a ring of files
 * starts anywhere and log10 sorts before log2. Of several files, one with no frame to read is left out with a
 * warning, and sets the flag. */
GPtrArray *pks_capture_set_list(const char *const *sources, bool *is_incomplete, GPtrArray *warnings,
                                GError **error);
