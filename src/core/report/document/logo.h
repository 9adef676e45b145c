/* The picture in a report's head: a PNG or a JPEG. */
#pragma once

#include <cairo.h>

#include "base/error.h"

typedef struct {
    char *uri;              /* data:image/png;base64,... */
    cairo_surface_t *image; /* of a JPEG it has the size and the file, which only a PDF can show */
} pks_logo;

pks_logo *pks_logo_load(const char *path, GError **error);
pks_logo *pks_logo_from_uri(const char *uri, GError **error);
void pks_logo_free(pks_logo *logo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_logo, pks_logo_free)
