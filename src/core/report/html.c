#include "report/html.h"

#include "config.h"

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
    "header{margin-bottom:24px}header p{margin:4px 0 0;color:#566070}\n"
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
    "th,td{padding:6px 9px;border-bottom:1px solid #e6e9ee;text-align:left;vertical-align:top}\n"
    "th{color:#566070;font-weight:600}\n"
    "thead th{background:#f5f7f9;font-size:.8rem;vertical-align:bottom;border-color:#d5dae1}\n"
    ".facts th{width:28%;padding-left:0;font-weight:400}.facts td{overflow-wrap:anywhere}\n"
    ".number{text-align:right}td.number{white-space:nowrap}\n"
    "td.long{min-width:9em;overflow-wrap:anywhere}\n"
    "td.good,td.bad,td.caution{color:var(--ink);font-weight:600}\n"
    "figure{margin:24px 0}svg{display:block;width:100%;height:auto}figcaption{margin:6px 4px 0}\n"
    "pre{padding:12px 16px;background:#f5f7f9;border:1px solid #e6e9ee;border-radius:6px;"
    "font:.82rem/1.5 ui-monospace,'DejaVu Sans Mono',monospace;white-space:pre-wrap;overflow-wrap:anywhere}\n"
    "footer{margin-top:40px;padding-top:10px;border-top:1px solid #e6e9ee}\n"
    "@media screen and (max-width:700px){body{margin:0;padding:20px 16px;border-radius:0}}\n"
    "@page{margin:16mm}\n"
    "@media print{html{background:none;font-size:12px}body{max-width:none;margin:0;padding:0;box-shadow:none}"
    ".table{overflow:visible}table{font-size:.8rem}thead th{font-size:.72rem}th,td{padding:4px 5px}\n"
    "h2,h3{break-after:avoid}figure,tr,pre,.banner,.figures{break-inside:avoid}\n"
    ".table:not(:has(tr:nth-child(16))){break-inside:avoid}.table+.note,p+pre{break-before:avoid}}\n";

static const char *const tone_classes[] = {
    [PKS_HTML_PLAIN] = "plain",
    [PKS_HTML_GOOD] = "good",
    [PKS_HTML_BAD] = "bad",
    [PKS_HTML_CAUTION] = "caution",
};

/* An element that stays open while its kind of child is added. */
typedef struct {
    const char *start, *end;
} block;

static const block no_block = {"", ""};
static const block list_block = {"<ul>\n", "</ul>\n"};
static const block figure_block = {"<div class=\"figures\">\n", "</div>\n"};
static const block fact_block = {"<div class=\"table\"><table class=\"facts\">\n", "</table></div>\n"};
static const block table_block = {"<div class=\"table\"><table>\n", "</tbody></table></div>\n"};

struct pks_html {
    GString *text;
    const block *open;
    GByteArray *column_is_number;
    guint column;
    bool is_finished;
};

static void add_escaped(pks_html *page, const char *before, const char *text, const char *after)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    g_string_append_printf(page->text, "%s%s%s", before, escaped, after);
}

G_GNUC_PRINTF(3, 0)
static void add_formatted(pks_html *page, const char *before, const char *format, va_list arguments,
                          const char *after)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    add_escaped(page, before, text, after);
}

static void enter(pks_html *page, const block *next)
{
    if (page->open == next)
        return;
    g_string_append_printf(page->text, "%s%s%s", page->column ? "</tr>\n" : "", page->open->end, next->start);
    page->open = next;
    page->column = 0;
}

pks_html *pks_html_new(const char *title, const char *subtitle)
{
    pks_html *page = g_new(pks_html, 1);
    *page = (pks_html){
        .text = g_string_new("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"),
        .open = &no_block,
        .column_is_number = g_byte_array_new(),
    };
    add_escaped(page, "<title>", title, "</title>\n");
    g_string_append_printf(page->text, "<style>\n%s</style>\n</head>\n<body>\n", style);
    add_escaped(page, "<header><h1>", title, "</h1>");
    if (subtitle)
        add_escaped(page, "<p>", subtitle, "</p>");
    g_string_append(page->text, "</header>\n");
    return page;
}

void pks_html_free(pks_html *page)
{
    if (!page)
        return;
    g_byte_array_unref(page->column_is_number);
    g_string_free(page->text, true);
    g_free(page);
}

void pks_html_heading(pks_html *page, const char *text)
{
    enter(page, &no_block);
    add_escaped(page, "<h2>", text, "</h2>\n");
}

void pks_html_subheading(pks_html *page, const char *text)
{
    enter(page, &no_block);
    add_escaped(page, "<h3>", text, "</h3>\n");
}

void pks_html_paragraph(pks_html *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enter(page, &no_block);
    add_formatted(page, "<p>", format, arguments, "</p>\n");
    va_end(arguments);
}

void pks_html_note(pks_html *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enter(page, &no_block);
    add_formatted(page, "<p class=\"note\">", format, arguments, "</p>\n");
    va_end(arguments);
}

void pks_html_item(pks_html *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enter(page, &list_block);
    add_formatted(page, "<li>", format, arguments, "</li>\n");
    va_end(arguments);
}

void pks_html_preformatted(pks_html *page, const char *text)
{
    enter(page, &no_block);
    add_escaped(page, "<pre>", text, "</pre>\n");
}

void pks_html_banner(pks_html *page, pks_html_tone tone, const char *headline, const char *const *details)
{
    enter(page, &no_block);
    g_string_append_printf(page->text, "<div class=\"banner %s\">", tone_classes[tone]);
    add_escaped(page, "<strong>", headline, "</strong>\n");
    for (; details && *details; details++)
        add_escaped(page, "<p>", *details, "</p>\n");
    g_string_append(page->text, "</div>\n");
}

void pks_html_figure(pks_html *page, const char *label, const char *value)
{
    enter(page, &figure_block);
    add_escaped(page, "<div><b>", value, "</b>");
    add_escaped(page, "<span>", label, "</span></div>\n");
}

void pks_html_fact(pks_html *page, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enter(page, &fact_block);
    add_escaped(page, "<tr><th scope=\"row\">", key, "</th>");
    add_formatted(page, "<td>", format, arguments, "</td></tr>\n");
    va_end(arguments);
}

void pks_html_table(pks_html *page, const char *const *columns)
{
    enter(page, &no_block);
    enter(page, &table_block);
    g_byte_array_set_size(page->column_is_number, 0);
    g_string_append(page->text, "<thead><tr>");
    for (; *columns; columns++) {
        guint8 is_number = **columns == '>';
        g_byte_array_append(page->column_is_number, &is_number, 1);
        add_escaped(page, is_number ? "<th class=\"number\">" : "<th>", *columns + is_number, "</th>");
    }
    g_string_append(page->text, "</tr></thead><tbody>\n");
}

G_GNUC_PRINTF(3, 0)
static void add_cell(pks_html *page, pks_html_tone tone, const char *format, va_list arguments)
{
    g_return_if_fail(page->open == &table_block);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    /* A long name that could not break would push the last columns off the paper. */
    const char *kind = page->column_is_number->data[page->column] ? " number"
                       : strlen(text) > LONGEST_UNBROKEN_CELL     ? " long"
                                                                  : "";
    g_string_append_printf(page->text, "%s<td class=\"%s%s\">", page->column == 0 ? "<tr>" : "",
                           tone_classes[tone], kind);
    page->column = (page->column + 1) % page->column_is_number->len;
    add_escaped(page, "", text, page->column == 0 ? "</td></tr>\n" : "</td>");
}

void pks_html_cell(pks_html *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_cell(page, PKS_HTML_PLAIN, format, arguments);
    va_end(arguments);
}

void pks_html_toned_cell(pks_html *page, pks_html_tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_cell(page, tone, format, arguments);
    va_end(arguments);
}

void pks_html_chart(pks_html *page, const pks_chart *chart, const char *caption)
{
    g_autofree char *svg = pks_chart_to_svg(chart, CHART_WIDTH, CHART_HEIGHT);
    enter(page, &no_block);
    g_string_append_printf(page->text, "<figure>%s", svg);
    if (caption)
        add_escaped(page, "<figcaption>", caption, "</figcaption>");
    g_string_append(page->text, "</figure>\n");
}

const char *pks_html_finish(pks_html *page)
{
    enter(page, &no_block);
    if (!page->is_finished)
        g_string_append(page->text, "<footer>Made by pktsmith " PKS_VERSION "</footer>\n</body>\n</html>\n");
    page->is_finished = true;
    return page->text->str;
}
