#include "report/document/formats.h"

#include "capture/output.h"

pks_format *pks_format_of(const char *path, GError **error)
{
    static const struct {
        const char *ending;
        pks_format *format;
    } formats[] = {{".html", pks_document_html},
                   {".htm", pks_document_html},
                   {".pdf", pks_document_pdf},
                   {".xml", pks_document_junit}};
    const char *ending = g_str_equal(path, "-") ? ".html" : strrchr(path, '.');
    for (size_t i = 0; ending && i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(ending, formats[i].ending) == 0)
            return formats[i].format;
    pks_fail_input(error, "%s: a report's format goes by its name; end it in .html, .pdf, or .xml for JUnit",
                   path);
    return NULL;
}

bool pks_document_save(const pks_document *document, const char *path, GPtrArray *warnings, GError **error)
{
    pks_format *format = pks_format_of(path, error);
    g_autoptr(GBytes) bytes = format ? format(document, warnings, error) : NULL;
    return bytes && pks_output_save(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}
