#include "config.h"
#include "report/document/formats.h"
#include "report/document/model.h"

#define CHART_WIDTH 860
#define CHART_HEIGHT 300
#define LONGEST_UNBROKEN_CELL 17 /* a MAC address */

static const char style[] =
    "*{box-sizing:border-box}\n"
    "html{background:#f1f3f6;color:#1c2430;-webkit-print-color-adjust:exact;print-color-adjust:exact;"
    "font:15px/1.5 system-ui,'Segoe UI',Cantarell,'Helvetica Neue',sans-serif}\n"
    "body{max-width:956px;margin:28px auto;padding:40px 48px;background:#fff;border-radius:10px;"
    "box-shadow:0 1px 4px #1c243022;overflow-wrap:break-word}\n"
    "h1{margin:0;font-size:1.75rem;line-height:1.25}\n"
    "header{display:flex;gap:24px;justify-content:space-between;margin-bottom:24px}header div{min-width:0}\n"
    "header p{margin:4px 0 0;color:#566070}header img{max-width:240px;height:72px;object-fit:contain}\n"
    "h2{margin:36px 0 14px;padding-bottom:6px;font-size:1.2rem;border-bottom:1px solid #d5dae1}\n"
    "h3{margin:24px 0 8px;font-size:1rem}\n"
    "p,ul{margin:10px 0}ul{padding-left:22px}li{margin:3px 0}\n"
    ".note,figcaption,footer{color:#566070;font-size:.85rem}\n"
    ".good{--ink:#17703d;--wash:#e7f6ec}.bad{--ink:#b3202a;--wash:#fdecec}\n"
    ".caution{--ink:#8a5a00;--wash:#fff5dc}.plain{--ink:#1c5db0;--wash:#ebf2fc}\n"
    ".banner{margin:20px 0;padding:14px 20px;border-left:6px solid var(--ink);border-radius:6px;"
    "background:var(--wash)}\n"
    ".banner strong{display:block;color:var(--ink);font-size:1.4rem}.banner p{margin:4px 0}\n"
    ".figures{display:flex;flex-wrap:wrap;gap:12px;margin:20px 0}\n"
    ".figures div{flex:1 1 auto;padding:12px 16px;border:1px solid #dfe3e9;border-radius:8px}\n"
    ".figures b{display:block;font-size:1.2rem;white-space:nowrap}\n"
    ".figures span{color:#566070;font-size:.85rem}\n"
    ".table{margin:14px 0;overflow-x:auto}\n"
    "table{width:100%;border-collapse:collapse;font-size:.9rem;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:6px 7px;border-bottom:1px solid #e6e9ee;text-align:left;vertical-align:top}\n"
    "th{color:#566070;font-weight:600}\n"
    "thead th{background:#f5f7f9;font-size:.8rem;vertical-align:bottom;border-color:#d5dae1}\n"
    ".facts th{width:28%;padding-left:0;font-weight:400}.facts "
    "td{overflow-wrap:anywhere;white-space:pre-wrap;unicode-bidi:plaintext}\n"
    ".number+:not(.number){padding-left:20px}.number{text-align:right}td.number{white-space:nowrap}\n"
    "td.long{min-width:9em;overflow-wrap:anywhere}\n"
    "td.good,td.bad,td.caution{color:var(--ink);font-weight:600}\n"
    "figure{margin:24px 0}svg{display:block;width:100%;height:auto}figcaption{margin:6px 4px 0}\n"
    "pre{padding:12px 16px;background:#f5f7f9;border:1px solid #e6e9ee;border-radius:6px;"
    "font:.82rem/1.5 ui-monospace,'DejaVu Sans Mono',monospace;white-space:pre-wrap;overflow-wrap:anywhere}\n"
    ".signatures{display:flex;gap:40px;margin:28px 0}.signatures>div{flex:1;min-width:0}\n"
    ".signatures p{margin:0;padding-top:20px;border-bottom:1px solid #566070}\n"
    ".signatures p:last-child{padding-top:40px}\n"
    ".signatures span{display:inline-block;width:6em;color:#566070;font-size:.85rem}\n"
    "footer{margin-top:40px;padding-top:10px;border-top:1px solid #e6e9ee}\n"
    "@media screen and (max-width:700px){body{margin:0;padding:20px 16px;border-radius:0}}\n"
    "@page{margin:16mm}\n"
    "@media print{html{background:none;font-size:12px}body{max-width:none;margin:0;padding:0;box-shadow:none}"
    ".table{overflow:visible}table{font-size:.8rem}thead th{font-size:.72rem}th,td{padding:4px 5px}\n"
    "h2,h3{break-after:avoid}figure,tr,pre,.banner,.figures,.signatures,.whole{break-inside:avoid}\n"
    ".table:not(:has(tr:nth-child(16))){break-inside:avoid}.table+.note,p+pre{break-before:avoid}}\n";

static const char *const emphasis_classes[] = {
    [PKS_PLAIN] = "plain",
    [PKS_GOOD] = "good",
    [PKS_BAD] = "bad",
    [PKS_CAUTION] = "caution",
};

/* Escapes every argument. */
G_GNUC_PRINTF(2, 3) static void add(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, markup);
}

static void add_list(GString *page, const pks_block *list)
{
    add(page, "<ul>\n");
    for (guint i = 0; i < list->cells->len; i++)
        add(page, "<li>%s</li>\n", pks_block_text(list, i));
    add(page, "</ul>\n");
}

static void add_banner(GString *page, const pks_block *banner)
{
    add(page, "<div class=\"banner %s\"><strong>%s</strong>\n",
        emphasis_classes[pks_block_cell(banner, 0)->emphasis], pks_block_text(banner, 0));
    for (guint i = 1; i < banner->cells->len; i++)
        add(page, "<p>%s</p>\n", pks_block_text(banner, i));
    add(page, "</div>\n");
}

static void add_figures(GString *page, const pks_block *figures)
{
    add(page, "<div class=\"figures\">\n");
    for (guint i = 0; i < figures->cells->len; i += 2)
        add(page, "<div><b>%s</b><span>%s</span></div>\n", pks_block_text(figures, i + 1),
            pks_block_text(figures, i));
    add(page, "</div>\n");
}

static void add_facts(GString *page, const pks_block *facts)
{
    add(page, "<div class=\"table\"><table class=\"facts\">\n");
    for (guint i = 0; i < facts->cells->len; i += 2)
        add(page, "<tr><th scope=\"row\">%s</th><td>%s</td></tr>\n", pks_block_text(facts, i),
            pks_block_text(facts, i + 1));
    add(page, "</table></div>\n");
}

static void add_signatures(GString *page, const pks_block *parties)
{
    add(page, "<div class=\"signatures\">\n");
    for (guint i = 0; i < parties->cells->len; i += 2) {
        add(page, "<div><b>%s</b>", pks_block_text(parties, i));
        for (size_t k = 0; k < G_N_ELEMENTS(pks_signature_lines); k++)
            add(page, "<p><span>%s</span><bdi>%s</bdi></p>", pks_signature_lines[k],
                k ? "" : pks_block_text(parties, i + 1));
        add(page, "</div>\n");
    }
    add(page, "</div>\n");
}

static void add_table(GString *page, const pks_block *table)
{
    add(page, "<div class=\"table%s\"><table>\n<thead><tr>", table->is_kept_whole ? " whole" : "");
    for (guint i = 0; i < table->columns; i++)
        add(page, pks_block_cell(table, i)->is_figure ? "<th class=\"number\">%s</th>" : "<th>%s</th>",
            pks_block_text(table, i));
    add(page, "</tr></thead><tbody>\n");
    for (guint row = 1; row < pks_block_rows(table); row++) {
        add(page, "<tr>");
        for (guint i = 0; i < table->columns; i++) {
            const pks_cell *cell = pks_block_cell(table, row * table->columns + i);
            /* A long name that could not break would push the last columns off the paper. */
            const char *kind = cell->is_figure                              ? " number"
                               : strlen(cell->text) > LONGEST_UNBROKEN_CELL ? " long"
                                                                            : "";
            add(page, "<td class=\"%s%s\">%s</td>", emphasis_classes[cell->emphasis], kind, cell->text);
        }
        add(page, "</tr>\n");
    }
    add(page, "</tbody></table></div>\n");
}

static void add_chart(GString *page, const pks_block *block)
{
    g_autofree char *svg = pks_chart_to_svg(block->chart, CHART_WIDTH, CHART_HEIGHT);
    g_string_append_printf(page, "<figure>%s", svg);
    if (block->cells->len)
        add(page, "<figcaption>%s</figcaption>", pks_block_text(block, 0));
    add(page, "</figure>\n");
}

static void add_block(GString *page, const pks_block *block)
{
    static const struct {
        const char *tag, *attributes;
        void (*add)(GString *page, const pks_block *block);
    } kinds[] = {
        [PKS_BLOCK_HEADING] = {"h2", "", NULL},       [PKS_BLOCK_SUBHEADING] = {"h3", "", NULL},
        [PKS_BLOCK_PARAGRAPH] = {"p", "", NULL},      [PKS_BLOCK_NOTE] = {"p", " class=\"note\"", NULL},
        [PKS_BLOCK_PREFORMATTED] = {"pre", "", NULL}, [PKS_BLOCK_LIST] = {.add = add_list},
        [PKS_BLOCK_BANNER] = {.add = add_banner},     [PKS_BLOCK_FIGURES] = {.add = add_figures},
        [PKS_BLOCK_FACTS] = {.add = add_facts},       [PKS_BLOCK_SIGNATURES] = {.add = add_signatures},
        [PKS_BLOCK_TABLE] = {.add = add_table},       [PKS_BLOCK_CHART] = {.add = add_chart},
    };
    if (kinds[block->kind].add) {
        kinds[block->kind].add(page, block);
        return;
    }
    g_string_append_printf(page, "<%s%s>", kinds[block->kind].tag, kinds[block->kind].attributes);
    add(page, "%s</%s>\n", pks_block_text(block, 0), kinds[block->kind].tag);
}

GBytes *pks_document_html(const pks_document *document, G_GNUC_UNUSED GPtrArray *warnings,
                          G_GNUC_UNUSED GError **error)
{
    GString *page =
        g_string_new("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    add(page, "<title>%s</title>\n", document->title);
    g_string_append_printf(page, "<style>\n%s</style>\n</head>\n<body>\n", style);
    add(page, "<header><div><h1>%s</h1><p>%s</p></div>", document->title, document->subtitle);
    if (document->logo)
        add(page, "<img src=\"%s\" alt=\"Logo\"/>", document->logo->uri);
    add(page, "</header>\n");
    for (guint i = 0; i < document->blocks->len; i++)
        add_block(page, &g_array_index(document->blocks, pks_block, i));
    add(page, "<footer>%s · Made by pktsmith " PKS_VERSION "</footer>\n</body>\n</html>\n", document->footer);
    return g_string_free_to_bytes(page);
}
