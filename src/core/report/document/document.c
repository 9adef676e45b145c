#include "report/document/bidi.h"
#include "report/document/model.h"

const char *const pks_signature_lines[3] = {"Name", "Date", "Signature"};

/* XML cannot carry control characters even as references, and on a page they would hide. */
static char *clean_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    GString *clean = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        bool is_text = letter == '\n' || letter == '\t' ||
                       (!g_unichar_iscntrl(letter) && letter != 0xfffe && letter != 0xffff);
        if (!g_str_has_prefix(at, "\r\n"))
            g_string_append_unichar(clean, is_text ? letter : 0xfffd);
    }
    return g_string_free(clean, false);
}

static char *clean_sentence(const char *text)
{
    g_autofree char *clean = clean_text(text);
    return pks_bidi_isolate_words(clean);
}

static void clear_cell(void *cell)
{
    g_free(((pks_cell *)cell)->text);
}

static void clear_block(void *data)
{
    pks_block *block = data;
    g_array_unref(block->cells);
    pks_chart_free(block->chart);
}

static void clear_case(void *data)
{
    pks_case *one = data;
    g_free(one->group);
    g_free(one->name);
    g_free(one->message);
    g_free(one->details);
}

static GArray *array_new(guint element_bytes, GDestroyNotify clear)
{
    GArray *array = g_array_new(false, false, element_bytes);
    g_array_set_clear_func(array, clear);
    return array;
}

pks_document *pks_document_new(const char *title, const char *subtitle)
{
    pks_document *document = g_new(pks_document, 1);
    *document = (pks_document){.title = clean_text(title),
                               .subtitle = clean_sentence(subtitle),
                               .footer = clean_text(title),
                               .blocks = array_new(sizeof(pks_block), clear_block),
                               .cases = array_new(sizeof(pks_case), clear_case)};
    return document;
}

void pks_document_free(pks_document *document)
{
    if (!document)
        return;
    g_array_unref(document->cases);
    g_array_unref(document->blocks);
    pks_logo_free(document->logo);
    g_free(document->footer);
    g_free(document->subtitle);
    g_free(document->title);
    g_free(document);
}

void pks_document_set_logo(pks_document *document, pks_logo *logo)
{
    pks_logo_free(document->logo);
    document->logo = logo;
}

void pks_document_set_footer(pks_document *document, const char *const *parts)
{
    GString *footer = g_string_new(NULL);
    for (; *parts; parts++) {
        /* The end of a line would end the isolate too. */
        g_autofree char *line = g_strdelimit(clean_text(*parts), "\n\t", ' ');
        g_autofree char *part = pks_bidi_isolate(line);
        g_string_append_printf(footer, "%s%s", footer->len ? " · " : "", part);
    }
    g_free(document->footer);
    document->footer = g_string_free(footer, false);
}

const pks_cell *pks_block_cell(const pks_block *block, guint index)
{
    static const pks_cell empty = {.text = ""};
    return index < block->cells->len ? &g_array_index(block->cells, pks_cell, index) : &empty;
}

static pks_block *last_block(const pks_document *document, pks_block_kind kind)
{
    guint count = document->blocks->len;
    pks_block *last = count ? &g_array_index(document->blocks, pks_block, count - 1) : NULL;
    return last && last->kind == kind ? last : NULL;
}

static pks_block *start_block(pks_document *document, pks_block_kind kind)
{
    pks_block block = {.kind = kind, .cells = array_new(sizeof(pks_cell), clear_cell)};
    g_array_append_val(document->blocks, block);
    return &g_array_index(document->blocks, pks_block, document->blocks->len - 1);
}

static pks_block *join_block(pks_document *document, pks_block_kind kind)
{
    return last_block(document, kind) ?: start_block(document, kind);
}

static void add_cell(pks_block *block, const char *text, pks_emphasis emphasis, bool is_figure)
{
    /* These stand alone, and may be copied as they were typed. */
    bool is_verbatim = block->kind == PKS_BLOCK_PREFORMATTED || block->kind == PKS_BLOCK_SIGNATURES ||
                       (block->kind == PKS_BLOCK_FACTS && block->cells->len % 2);
    pks_cell cell = {is_verbatim ? clean_text(text) : clean_sentence(text), emphasis, is_figure};
    g_array_append_val(block->cells, cell);
}

static pks_block *add_text(pks_block *block, const char *text)
{
    add_cell(block, text, PKS_PLAIN, false);
    return block;
}

G_GNUC_PRINTF(2, 0) static void add_formatted(pks_block *block, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    add_text(block, text);
}

void pks_document_heading(pks_document *document, const char *text)
{
    add_text(start_block(document, PKS_BLOCK_HEADING), text);
}

void pks_document_subheading(pks_document *document, const char *text)
{
    add_text(start_block(document, PKS_BLOCK_SUBHEADING), text);
}

void pks_document_paragraph(pks_document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(start_block(document, PKS_BLOCK_PARAGRAPH), format, arguments);
    va_end(arguments);
}

void pks_document_note(pks_document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(start_block(document, PKS_BLOCK_NOTE), format, arguments);
    va_end(arguments);
}

void pks_document_item(pks_document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(join_block(document, PKS_BLOCK_LIST), format, arguments);
    va_end(arguments);
}

void pks_document_preformatted(pks_document *document, const char *text)
{
    add_text(start_block(document, PKS_BLOCK_PREFORMATTED), text);
}

void pks_document_banner(pks_document *document, pks_emphasis emphasis, const char *headline,
                         const char *const *details)
{
    pks_block *banner = start_block(document, PKS_BLOCK_BANNER);
    add_cell(banner, headline, emphasis, false);
    for (; details && *details; details++)
        add_text(banner, *details);
}

void pks_document_figure(pks_document *document, const char *label, const char *value)
{
    add_text(add_text(join_block(document, PKS_BLOCK_FIGURES), label), value);
}

void pks_document_fact(pks_document *document, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(add_text(join_block(document, PKS_BLOCK_FACTS), key), format, arguments);
    va_end(arguments);
}

void pks_document_table(pks_document *document, const char *const *columns)
{
    g_return_if_fail(*columns);
    pks_block *table = start_block(document, PKS_BLOCK_TABLE);
    for (; *columns; columns++, table->columns++)
        add_cell(table, *columns + (**columns == '>'), PKS_PLAIN, **columns == '>');
}

void pks_document_keep_table_whole(pks_document *document)
{
    pks_block *table = last_block(document, PKS_BLOCK_TABLE);
    g_return_if_fail(table);
    table->is_kept_whole = true;
}

void pks_document_cell(pks_document *document, pks_emphasis emphasis, const char *text)
{
    pks_block *table = last_block(document, PKS_BLOCK_TABLE);
    g_return_if_fail(table);
    add_cell(table, text, emphasis, pks_block_cell(table, table->cells->len % table->columns)->is_figure);
}

void pks_document_chart(pks_document *document, pks_chart *chart, const char *caption)
{
    pks_block *block = start_block(document, PKS_BLOCK_CHART);
    block->chart = pks_chart_ref(chart);
    if (caption)
        add_text(block, caption);
}

void pks_document_signature(pks_document *document, const char *party, const char *name)
{
    add_text(add_text(join_block(document, PKS_BLOCK_SIGNATURES), party), name);
}

void pks_document_case(pks_document *document, const char *group, const char *name, pks_verdict verdict,
                       const char *message, const char *details)
{
    pks_case one = {clean_text(group), clean_text(name), clean_text(message), clean_text(details), verdict};
    g_array_append_val(document->cases, one);
}
