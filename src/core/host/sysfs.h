/* Reads the kernel's small files. `root` is the folder that holds sys and proc; NULL is /. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The text without the space around it, or NULL. The caller frees it. */
char *pks_sysfs_text(const char *root, const char *path_format, ...) G_GNUC_PRINTF(2, 3);

/* The number that the file starts with, decimal or after 0x, or -1. */
int64_t pks_sysfs_number(const char *root, const char *path_format, ...) G_GNUC_PRINTF(2, 3);

/* The last part of a symbolic link's target, or NULL. The caller frees it. */
char *pks_sysfs_link_name(const char *root, const char *path_format, ...) G_GNUC_PRINTF(2, 3);

/* A folder's entries, numbers in order; empty if there is no such folder. Free with g_strfreev. */
char **pks_sysfs_list(const char *root, const char *path_format, ...) G_GNUC_PRINTF(2, 3);

/* A binary file, or NULL. */
GBytes *pks_sysfs_bytes(const char *root, const char *path_format, ...) G_GNUC_PRINTF(2, 3);
