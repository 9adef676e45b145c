#include "streams/pace.h"

static const char *const pace_keys[] = {"rate", "data-rate", "gap", "ipg", "speed", NULL};

static bool ends_with_unit(const char *text, const char *unit)
{
    size_t length = strlen(text), unit_length = strlen(unit);
    return length >= unit_length && g_ascii_strcasecmp(text + length - unit_length, unit) == 0;
}

static bool is_per_frame(const char *rate)
{
    return ends_with_unit(rate, "pps") || ends_with_unit(rate, "fps") || ends_with_unit(rate, "frames/s");
}

/* Which of the three linked boxes a rate belongs in. */
static const char *box_of_rate(const char *rate)
{
    return strchr(rate, '%') ? "percent" : is_per_frame(rate) ? "frames" : "bits";
}

static const char *setting_of_box(const char *box)
{
    return g_strv_contains(pace_keys, box) ? box : "rate";
}

/* A bare number takes the unit of its box. So does a mistake, or another box would show it. */
static char *with_unit(const char *box, const char *text)
{
    if (g_str_equal(box, "percent") && (g_ascii_isdigit(text[strlen(text) - 1]) ||
                                        (!strchr(text, '%') && !pks_setting_check("rate", text, NULL, NULL))))
        return g_strconcat(text, "%", NULL);
    bool is_bare = g_str_equal(box, "frames") && !is_per_frame(text) && g_ascii_strcasecmp(text, "max") != 0;
    return g_strconcat(text, is_bare ? "pps" : "", NULL);
}

typedef struct {
    const char *key; /* the setting that holds it; NULL if the stream has no rate */
    char *from, *to, *step;
} ramp;

static void clear_ramp(ramp *parts)
{
    g_free(parts->from);
    g_free(parts->to);
    g_free(parts->step);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ramp, clear_ramp)

static ramp read_ramp(GuiDocument *document)
{
    const char *key = gui_document_setting(document, "data-rate") ? "data-rate" : "rate";
    const char *text = gui_document_setting(document, key);
    if (!text)
        return (ramp){0};
    const char *dots = strstr(text, "..");
    if (!dots)
        return (ramp){.key = key, .from = g_strdup(text)};
    const char *colon = strchr(dots, ':');
    return (ramp){key, g_strndup(text, (size_t)(dots - text)), g_strndup(dots + 2, strcspn(dots + 2, ":")),
                  colon ? g_strdup(colon + 1) : NULL};
}

static char *write_ramp(const ramp *parts)
{
    bool has_to = parts->to && *parts->to;
    if (!has_to && !parts->step)
        return g_strdup(parts->from && *parts->from ? parts->from : NULL);
    return g_strconcat(parts->from ?: "", "..", parts->to ?: "", parts->step ? ":" : NULL, parts->step, NULL);
}

static void set_only_pace(const gui_slot *slot, const char *key, const char *value)
{
    GuiDocument *document = slot->context->document;
    g_autofree char *merge_key = g_strconcat("pace ", slot->key, NULL);
    pks_stream *stream = gui_document_begin_stream(document, merge_key);
    for (const char *const *other = pace_keys; *other; other++)
        pks_entries_set(stream->settings, *other, g_str_equal(*other, key) ? value : NULL);
    gui_document_end(document);
}

static char *get_pace(const gui_slot *slot)
{
    GuiDocument *document = slot->context->document;
    const char *key = setting_of_box(slot->key);
    g_auto(ramp) parts = read_ramp(document);
    if (g_strcmp0(parts.key, key) != 0)
        return g_strdup(gui_document_setting(document, key));
    bool is_here = !g_str_equal(key, "rate") || g_str_equal(box_of_rate(parts.from), slot->key);
    return is_here ? g_steal_pointer(&parts.from) : NULL;
}

static void set_pace(const gui_slot *slot, const char *text)
{
    g_autofree char *before = get_pace(slot);
    if (!text && !before)
        return;
    const char *key = setting_of_box(slot->key);
    g_auto(ramp) parts = read_ramp(slot->context->document);
    g_autofree char *value = text ? with_unit(slot->key, text) : NULL;
    /* A ramp keeps its end while its start is typed again. */
    if (g_strcmp0(parts.key, key) == 0 && !(text && strstr(text, ".."))) {
        g_free(parts.from);
        parts.from = g_steal_pointer(&value);
        value = write_ramp(&parts);
    }
    set_only_pace(slot, key, value);
}

static bool check_pace(const gui_slot *slot, const char *text, GError **error)
{
    return pks_setting_check(setting_of_box(slot->key), text, NULL, error);
}

/* With a point in any locale, as the text may be typed over and kept. */
static char *decimal(double value, const char *unit)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, value >= 1e4 ? "%.0f" : value >= 1e-4 ? "%.4g" : "%.8f", value);
    return g_strconcat(digits, unit, NULL);
}

/* A ramp's load is that of its top step, but the boxes are about its first. */
static pks_intended_load at_start(GuiDocument *document, pks_intended_load intended, double link_bps)
{
    g_auto(ramp) parts = read_ramp(document);
    pks_rate first;
    if (!parts.to || !pks_parse_rate(parts.from, &first, NULL) || first.unit == PKS_RATE_MAX)
        return intended;
    double top = first.unit == PKS_RATE_FRAMES    ? intended.pps
                 : first.unit == PKS_RATE_PERCENT ? 100 * intended.wire_bps / link_bps
                 : g_str_equal(parts.key, "rate") ? intended.wire_bps
                                                  : intended.data_bps;
    double share = (double)first.millionths / PKS_RATE_SCALE / top;
    return (pks_intended_load){.pps = intended.pps * share,
                               .data_bps = intended.data_bps * share,
                               .wire_bps = intended.wire_bps * share};
}

static char *implied_pace(const gui_slot *slot)
{
    const gui_load *load =
        gui_preview_stream_load(slot->context->preview, gui_document_stream(slot->context->document));
    if (!load || load->intended.is_flat_out || load->intended.pps <= 0)
        return NULL;
    const pks_intended_load *intended = &load->intended;
    double link_bps = (double)load->link_bps;
    pks_intended_load start = at_start(slot->context->document, *intended, link_bps);
    intended = &start;
    if (g_str_equal(slot->key, "bits"))
        return g_strdup(pks_format_bps(intended->wire_bps).text);
    if (g_str_equal(slot->key, "data-rate"))
        return g_strdup(pks_format_bps(intended->data_bps).text);
    if (g_str_equal(slot->key, "frames"))
        return g_strdup(pks_format_pps(intended->pps).text);
    if (g_str_equal(slot->key, "gap"))
        return g_strdup(pks_format_duration(1e9 / intended->pps).text);
    if (link_bps && g_str_equal(slot->key, "percent"))
        return decimal(100 * intended->wire_bps / link_bps, "%");
    if (link_bps >= intended->wire_bps && g_str_equal(slot->key, "ipg"))
        return g_strdup_printf("%.0f", 12 + (link_bps - intended->wire_bps) / 8 / intended->pps);
    return NULL;
}

/* Of the three boxes for rate=, the one that holds it, or else the first. */
static char *key_of_pace(const gui_slot *slot)
{
    const char *key = setting_of_box(slot->key),
               *rate = gui_document_setting(slot->context->document, "rate");
    return g_strdup(!g_str_equal(key, "rate") || g_str_equal(box_of_rate(rate ?: ""), slot->key) ? key
                                                                                                 : NULL);
}

static char *get_ramp_part(const gui_slot *slot)
{
    g_auto(ramp) parts = read_ramp(slot->context->document);
    const char *part = g_str_equal(slot->key, "final") ? parts.to : parts.step;
    return part && *part ? g_strdup(part) : NULL;
}

static void set_ramp_part(const gui_slot *slot, const char *text)
{
    g_auto(ramp) parts = read_ramp(slot->context->document);
    char **part = g_str_equal(slot->key, "final") ? &parts.to : &parts.step;
    if (!text && !*part)
        return;
    g_free(*part);
    *part = text ? with_unit(box_of_rate(parts.from ?: ""), text) : NULL;
    g_autofree char *value = write_ramp(&parts);
    set_only_pace(slot, parts.key ?: "rate", value);
}

static bool check_ramp_part(G_GNUC_UNUSED const gui_slot *slot, const char *text, GError **error)
{
    pks_rate rate;
    return pks_parse_rate(text, &rate, error);
}

const gui_binding gui_pace_binding = {.get = get_pace,
                                      .set = set_pace,
                                      .check = check_pace,
                                      .implied = implied_pace,
                                      .message_key = key_of_pace};
const gui_binding gui_ramp_binding = {.get = get_ramp_part, .set = set_ramp_part, .check = check_ramp_part};
