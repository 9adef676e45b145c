/* The names by which report/analysis/ describes its page. */
#pragma once

#include "report/document/formats.h"

typedef struct {
    pks_document *document;
    GBytes *html;
} pks_html;

static inline pks_html *pks_html_new(const char *title, const char *subtitle)
{
    return g_memdup2(&(pks_html){pks_document_new(title, subtitle), NULL}, sizeof(pks_html));
}

static inline void pks_html_free(pks_html *page)
{
    pks_document_free(page->document);
    g_bytes_unref(page->html);
    g_free(page);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_html, pks_html_free)

static inline const char *pks_html_finish(pks_html *page)
{
    page->html = pks_document_html(page->document, NULL, NULL);
    return g_bytes_get_data(page->html, NULL);
}

#define PKS_HTML_PLAIN PKS_PLAIN
#define PKS_HTML_CAUTION PKS_CAUTION
#define pks_html_cell(page, format, text) pks_document_cell((page)->document, PKS_PLAIN, text)
#define pks_html_heading(page, ...) pks_document_heading((page)->document, __VA_ARGS__)
#define pks_html_subheading(page, ...) pks_document_subheading((page)->document, __VA_ARGS__)
#define pks_html_paragraph(page, ...) pks_document_paragraph((page)->document, __VA_ARGS__)
#define pks_html_note(page, ...) pks_document_note((page)->document, __VA_ARGS__)
#define pks_html_item(page, ...) pks_document_item((page)->document, __VA_ARGS__)
#define pks_html_banner(page, ...) pks_document_banner((page)->document, __VA_ARGS__)
#define pks_html_figure(page, ...) pks_document_figure((page)->document, __VA_ARGS__)
#define pks_html_fact(page, ...) pks_document_fact((page)->document, __VA_ARGS__)
#define pks_html_table(page, ...) pks_document_table((page)->document, __VA_ARGS__)
#define pks_html_chart(page, ...) pks_document_chart((page)->document, __VA_ARGS__)
