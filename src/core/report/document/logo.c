#include "report/document/logo.h"

#include <errno.h>
#include <stdio.h>

#include "base/bits.h"

enum {
    MAX_FILE_BYTES = 2 << 20,
    MAX_SIDE_PIXELS = 4096,
    PNG_WIDTH_OFFSET = 16,
};

typedef struct {
    const uint8_t *at;
    size_t left;
} cursor;

static cairo_status_t read_bytes(void *context, unsigned char *bytes, unsigned size)
{
    cursor *from = context;
    if (size > from->left)
        return CAIRO_STATUS_READ_ERROR;
    memcpy(bytes, from->at, size);
    *from = (cursor){from->at + size, from->left - size};
    return CAIRO_STATUS_SUCCESS;
}

/* The start-of-frame segment (ITU-T T.81, B.2.2) of a baseline, extended or progressive JPEG, as PDF takes
 * them; NULL if there is none, or the file is cut short. */
static const uint8_t *find_jpeg_frame(const uint8_t *bytes, size_t size)
{
    for (size_t at = 2; at + 9 < size && bytes[at] == 0xff; at += 2U + pks_load16(bytes + at + 2))
        if (bytes[at + 1] >= 0xc0 && bytes[at + 1] <= 0xc2)
            return memmem(bytes + at, size - at, "\xff\xd9", 2) ? bytes + at : NULL;
    return NULL;
}

static cairo_surface_t *jpeg_image(const uint8_t *bytes, size_t size, uint32_t width, uint32_t height)
{
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    uint8_t *copy = g_memdup2(bytes, size);
    if (cairo_surface_set_mime_data(image, CAIRO_MIME_TYPE_JPEG, copy, size, g_free, copy))
        g_free(copy);
    return image;
}

static cairo_surface_t *decode(const uint8_t *bytes, size_t size, bool *is_png, GError **error)
{
    *is_png = size >= PNG_WIDTH_OFFSET + 8 && memcmp(bytes, "\x89PNG", 4) == 0;
    const uint8_t *frame = size > 2 && pks_load16(bytes) == 0xffd8 ? find_jpeg_frame(bytes, size) : NULL;
    uint32_t width = *is_png ? pks_load32(bytes + PNG_WIDTH_OFFSET) : frame ? pks_load16(frame + 7) : 0;
    uint32_t height = *is_png ? pks_load32(bytes + PNG_WIDTH_OFFSET + 4) : frame ? pks_load16(frame + 5) : 0;
    if (size > MAX_FILE_BYTES || MAX(width, height) > MAX_SIDE_PIXELS) {
        pks_fail_input(error, "the logo is over %d MiB or %d pixels a side; save a smaller copy",
                       MAX_FILE_BYTES >> 20, MAX_SIDE_PIXELS);
        return NULL;
    }
    cairo_surface_t *image = NULL;
    if (width && height)
        image = *is_png ? cairo_image_surface_create_from_png_stream(read_bytes, &(cursor){bytes, size})
                        : jpeg_image(bytes, size, width, height);
    if (image && cairo_surface_status(image) == CAIRO_STATUS_SUCCESS)
        return image;
    cairo_surface_destroy(image);
    pks_fail_input(error, "the logo is not a whole PNG or JPEG picture; save it as one");
    return NULL;
}

static pks_logo *logo_new(const uint8_t *bytes, size_t size, GError **error)
{
    bool is_png;
    cairo_surface_t *image = decode(bytes, size, &is_png, error);
    if (!image)
        return NULL;
    g_autofree char *digits = g_base64_encode(bytes, size);
    pks_logo *logo = g_new(pks_logo, 1);
    *logo = (pks_logo){g_strconcat("data:image/", is_png ? "png" : "jpeg", ";base64,", digits, NULL), image};
    return logo;
}

pks_logo *pks_logo_load(const char *path, GError **error)
{
    g_autofree uint8_t *bytes = g_malloc(MAX_FILE_BYTES + 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(bytes, 1, MAX_FILE_BYTES + 1, file) : 0;
    pks_logo *logo = NULL;
    if (!file || ferror(file))
        pks_fail_input(error, "cannot read the logo: %s; check the path", g_strerror(errno));
    else
        logo = logo_new(bytes, size, error);
    if (file)
        fclose(file);
    g_prefix_error(error, "%s: ", path);
    return logo;
}

pks_logo *pks_logo_from_uri(const char *uri, GError **error)
{
    const char *comma = strchr(uri, ',');
    gsize size;
    g_autofree uint8_t *bytes = g_base64_decode(comma ? comma + 1 : "", &size);
    return logo_new(bytes, size, error);
}

void pks_logo_free(pks_logo *logo)
{
    if (!logo)
        return;
    cairo_surface_destroy(logo->image);
    g_free(logo->uri);
    g_free(logo);
}
