#include "plan/series.h"

/* RFC 6985, section 3. Its sizes include the FCS; z is the MTU. */
static const char MIX_LETTERS[] = "abcdefghijz";
static const uint16_t MIX_SIZES[] = {64, 128, 256, 512, 1024, 1280, 1518, 2112, 9000, 16000, PKS_FCS_BYTES};

static bool parse_mix(const char *letters, pks_values *sizes, GError **error)
{
    size_t length = strlen(letters);
    if (length > PKS_MAX_LIST_VALUES)
        return pks_fail_input(error, "the mix has over %d letters; use fewer", PKS_MAX_LIST_VALUES);
    sizes->list = g_new(pks_u128, length);
    for (size_t i = 0; i < length; i++)
        sizes->list[i] = (pks_u128)(MIX_SIZES[strchr(MIX_LETTERS, letters[i]) - MIX_LETTERS] - PKS_FCS_BYTES);
    sizes->first = sizes->list[0];
    sizes->last_index = length - 1;
    return true;
}

static bool is_frame_size(pks_u128 size)
{
    return size >= PKS_ETH_HEADER_BYTES && size <= PKS_MAX_FRAME_BYTES;
}

static bool parse_plain_sizes(const char *text, pks_values *sizes, GError **error)
{
    static const pks_field_ref number = {.place = {0, 64}};
    GBytes *unused;
    if (!g_ascii_isdigit(*text))
        return pks_fail_input(error, "'%s' is not a size such as 9000, 60..1514, imix or aaafg", text);
    if (!pks_values_parse(&number, text, sizes, &unused, error))
        return false;
    bool fits = is_frame_size(sizes->first) && is_frame_size(pks_values_at(sizes, sizes->last_index));
    for (size_t i = 0; sizes->list && i <= sizes->last_index; i++)
        fits &= is_frame_size(sizes->list[i]);
    return fits || pks_fail_input(error,
                                  "'%s' is out of range; use sizes from %d to %d bytes, with no "
                                  "thousands separator",
                                  text, PKS_ETH_HEADER_BYTES, PKS_MAX_FRAME_BYTES);
}

bool pks_sizes_parse(const char *text, pks_stream_spec *spec, GError **error)
{
    static const char random_prefix[] = "random:";
    /* 7:4:1, spread out so that any stretch of it is near the mean. */
    static const char imix[] = "60,590,60,60,590,60,1514,60,590,60,60,590";
    pks_values *sizes = &spec->sizes;
    spec->has_sizes = true;
    if (g_ascii_strcasecmp(text, "random") == 0)
        text = "random:60..1514";
    bool shuffled = g_ascii_strncasecmp(text, random_prefix, strlen(random_prefix)) == 0;
    if (shuffled)
        text += strlen(random_prefix);
    spec->size_is_imix = g_ascii_strcasecmp(text, "imix") == 0;
    if (spec->size_is_imix)
        text = imix;
    bool is_mix = *text && !text[strspn(text, MIX_LETTERS)];
    spec->size_is_mtu = is_mix && strchr(text, 'z');
    if (!(is_mix ? parse_mix(text, sizes, error) : parse_plain_sizes(text, sizes, error)))
        return false;
    sizes->shuffled = shuffled;
    return true;
}

/* Each rate of a series needs its unit, or 1..40G would start at 1 bit/s. */
static bool parse_rate_with_unit(const char *start, const char *end, pks_rate *rate, GError **error)
{
    g_autofree char *text = g_strstrip(end ? g_strndup(start, (size_t)(end - start)) : g_strdup(start));
    if (!pks_parse_rate(text, rate, error))
        return false;
    return !g_ascii_isdigit(text[strlen(text) - 1]) ||
           pks_fail_input(error, "'%s' has no unit; give each rate of a ramp its own, as in 1G..40G:1G",
                          text);
}

static bool append_rate_range(const char *text, GArray *rates, GError **error)
{
    const char *dots = strstr(text, "..");
    const char *colon = dots ? strchr(dots, ':') : NULL;
    pks_rate first;
    if (!parse_rate_with_unit(text, dots, &first, error))
        return false;
    pks_rate last = first, step = {first.unit, 1};
    if (dots && !colon)
        return pks_fail_input(error, "'%s' has no step; add one, as in 1G..40G:1G", text);
    if (dots && (!parse_rate_with_unit(dots + 2, colon, &last, error) ||
                 !parse_rate_with_unit(colon + 1, NULL, &step, error)))
        return false;
    if (last.unit != first.unit || step.unit != first.unit || (dots && first.unit == PKS_RATE_MAX))
        return pks_fail_input(error, "'%s' mixes units; give all three in bit/s, in pps or in %%", text);
    bool rises = last.millionths >= first.millionths;
    uint64_t span = rises ? last.millionths - first.millionths : first.millionths - last.millionths;
    if (span / step.millionths >= PKS_MAX_LIST_VALUES - rates->len)
        return pks_fail_input(error, "the ramp has over %d steps; use a larger step", PKS_MAX_LIST_VALUES);
    for (uint64_t i = 0; i <= span / step.millionths; i++) {
        uint64_t moved = i * step.millionths;
        pks_rate rate = {first.unit, rises ? first.millionths + moved : first.millionths - moved};
        g_array_append_val(rates, rate);
    }
    return true;
}

bool pks_rates_parse(const char *text, GArray *rates, GError **error)
{
    for (const char *at = text; *at; at++)
        if (g_ascii_isdigit(at[0]) && at[1] == ',' && g_ascii_isdigit(at[2]))
            return pks_fail_input(error,
                                  "'%s' has a comma in a number; write decimals with a point, and give "
                                  "each rate of a list its unit",
                                  text);
    if (!strchr(text, ',') && !strstr(text, "..")) {
        pks_rate rate;
        if (!pks_parse_rate(text, &rate, error))
            return false;
        g_array_append_val(rates, rate);
        return true;
    }
    g_auto(GStrv) items = g_strsplit(text, ",", PKS_MAX_LIST_VALUES + 1);
    for (char **item = items; *item; item++)
        if (!append_rate_range(*item, rates, error))
            return false;
    return true;
}

static bool parse_frame_range(char *text, pks_frame_range *range, GError **error)
{
    char *dots = strstr(text, "..");
    if (dots)
        *dots = '\0';
    if (!pks_parse_count(g_strstrip(text), &range->first, error))
        return false;
    range->last = dots ? PKS_FOREVER : range->first;
    if (dots && *g_strstrip(dots + 2) && !pks_parse_count(dots + 2, &range->last, error))
        return false;
    if (!range->first)
        return pks_fail_input(error, "there is no frame 0; count from 1, as Wireshark does");
    return range->first <= range->last ||
           pks_fail_input(error, "the range runs backwards; put the lower frame number first");
}

static int compare_ranges(const void *left, const void *right)
{
    const pks_frame_range *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

bool pks_frame_ranges_parse(const char *text, GArray *ranges, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", PKS_MAX_LIST_VALUES + 1);
    if (!*items || g_strv_length(items) > PKS_MAX_LIST_VALUES)
        return pks_fail_input(error, "give from 1 to %d frame numbers or ranges", PKS_MAX_LIST_VALUES);
    for (char **item = items; *item; item++) {
        pks_frame_range range;
        if (!parse_frame_range(*item, &range, error))
            return false;
        g_array_append_val(ranges, range);
    }
    g_array_sort(ranges, compare_ranges);
    return true;
}
