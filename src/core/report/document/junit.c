#include "report/document/formats.h"
#include "report/document/model.h"

/* A parser would turn a line break or a tab in an attribute into a space. */
static void add_attribute(GString *xml, const char *name, const char *value)
{
    g_autofree char *escaped = g_markup_escape_text(value, -1);
    g_string_append_printf(xml, " %s=\"", name);
    for (const char *at = escaped; *at; at++)
        g_string_append_printf(xml, g_ascii_iscntrl(*at) ? "&#%d;" : "%c", *at);
    g_string_append_c(xml, '"');
}

static void add_suite_tag(GString *xml, const char *tag, const pks_document *document)
{
    unsigned counts[PKS_FAIL + 1] = {0};
    for (guint i = 0; i < document->cases->len; i++)
        counts[g_array_index(document->cases, pks_case, i).verdict]++;
    g_string_append_printf(xml, "<%s", tag);
    add_attribute(xml, "name", document->title);
    g_string_append_printf(xml, " tests=\"%u\" failures=\"%u\" errors=\"%u\">\n", document->cases->len,
                           counts[PKS_FAIL], counts[PKS_INCONCLUSIVE]);
}

static void add_properties(GString *xml, const pks_document *document)
{
    g_string_append(xml, "<properties>\n");
    for (guint i = 0; i < document->blocks->len; i++) {
        const pks_block *block = &g_array_index(document->blocks, pks_block, i);
        for (guint k = 0; block->kind == PKS_BLOCK_FACTS && k < block->cells->len; k += 2) {
            g_string_append(xml, "<property");
            add_attribute(xml, "name", pks_block_text(block, k));
            add_attribute(xml, "value", pks_block_text(block, k + 1));
            g_string_append(xml, "/>\n");
        }
    }
    g_string_append(xml, "</properties>\n");
}

static void add_case(GString *xml, const pks_case *one)
{
    g_string_append(xml, "<testcase");
    add_attribute(xml, "classname", one->group);
    add_attribute(xml, "name", one->name);
    g_string_append(xml, ">\n");
    if (one->verdict != PKS_PASS) {
        const char *tag = one->verdict == PKS_FAIL ? "failure" : "error";
        g_autofree char *message = g_markup_escape_text(one->message, -1);
        g_string_append_printf(xml, "<%s type=\"%s\"", tag, pks_verdict_name(one->verdict));
        add_attribute(xml, "message", one->message);
        g_string_append_printf(xml, ">%s</%s>\n", message, tag);
    }
    g_autofree char *details = g_markup_escape_text(one->details, -1);
    if (*details)
        g_string_append_printf(xml, "<system-out>%s</system-out>\n", details);
    g_string_append(xml, "</testcase>\n");
}

GBytes *pks_document_junit(const pks_document *document, G_GNUC_UNUSED GPtrArray *warnings,
                           G_GNUC_UNUSED GError **error)
{
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    add_suite_tag(xml, "testsuites", document);
    add_suite_tag(xml, "testsuite", document);
    add_properties(xml, document);
    for (guint i = 0; i < document->cases->len; i++)
        add_case(xml, &g_array_index(document->cases, pks_case, i));
    g_string_append(xml, "</testsuite>\n</testsuites>\n");
    return g_string_free_to_bytes(xml);
}
