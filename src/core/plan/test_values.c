#include "plan/test_values.h"

#include "base/limits.h"

/* In the order of the bits of pks_test_part. */
const char *const pks_test_part_names[] = {"throughput", "latency",     "loss",  "back-to-back",
                                           "recovery",   "reset",       "cir",   "eir",
                                           "policing",   "performance", "burst", "control"};

bool pks_parse_share(const char *text, double *share, GError **error)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    double percent = 0;
    bool has_sign = g_str_has_suffix(number, "%");
    if (has_sign)
        number[strlen(number) - 1] = '\0';
    if (!has_sign || !pks_parse_number(g_strchomp(number), &percent, NULL) || percent > 100)
        return pks_fail_input(error, "'%s' is not a percentage; write 0%% to 100%%, such as 0.5%%", text);
    *share = percent / 100;
    return true;
}

bool pks_parse_loss_limit(const char *text, pks_loss_limit *limit, GError **error)
{
    *limit = (pks_loss_limit){0};
    if (strchr(text, '%'))
        return pks_parse_share(text, &limit->share, error);
    if (!pks_parse_count(text, &limit->frames, NULL))
        return pks_fail_input(
            error, "'%s' is neither a number of frames nor a percentage; write 10 or 0.01%%, say", text);
    return true;
}

GArray *pks_parse_frame_sizes(const char *text, GError **error)
{
    const uint64_t smallest = PKS_MIN_FRAME_BYTES + PKS_FCS_BYTES;
    g_auto(GStrv) words = g_strsplit(text, ",", PKS_MAX_FRAME_SIZES + 1);
    guint count = g_strv_length(words);
    if (count == 0 || count > PKS_MAX_FRAME_SIZES) {
        pks_fail_input(error, "give 1 to %d frame sizes, such as 64,512,1518", PKS_MAX_FRAME_SIZES);
        return NULL;
    }
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(uint32_t));
    for (char **word = words; *word; word++) {
        uint64_t bytes = PKS_FRAME_SIZE_JUMBO;
        if (g_ascii_strcasecmp(g_strstrip(*word), "jumbo") != 0 &&
            (!pks_parse_count(*word, &bytes, NULL) || bytes < smallest || bytes > PKS_MAX_FRAME_BYTES)) {
            pks_fail_input(error, "'%s' is not a frame size; write 64 to %d (the FCS counts here) or jumbo",
                           *word, PKS_MAX_FRAME_BYTES);
            return NULL;
        }
        uint32_t size = (uint32_t)bytes;
        g_array_append_val(sizes, size);
    }
    return g_steal_pointer(&sizes);
}

static unsigned part_named(const char *name)
{
    for (unsigned i = 0; i < G_N_ELEMENTS(pks_test_part_names); i++)
        if (g_ascii_strcasecmp(name, pks_test_part_names[i]) == 0)
            return 1U << i;
    return 0;
}

static bool refuse_part(const char *name, unsigned allowed, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < G_N_ELEMENTS(pks_test_part_names); i++)
        if (allowed & 1U << i)
            g_string_append_printf(names, "%s, ", pks_test_part_names[i]);
    return pks_fail_input(error, "'%s' is not one of the tests; choose from %sor all", name, names->str);
}

bool pks_parse_test_parts(const char *text, unsigned allowed, unsigned *parts, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    *parts = 0;
    for (char **word = words; *word; word++) {
        unsigned part = g_ascii_strcasecmp(g_strstrip(*word), "all") == 0
                            ? allowed & ~(unsigned)(PKS_PART_RESET | PKS_PART_CONTROL)
                            : part_named(*word);
        if (!(part & allowed))
            return refuse_part(*word, allowed, error);
        *parts |= part;
    }
    return *parts != 0 || refuse_part(text, allowed, error);
}

bool pks_check_share(const char *text, GError **error)
{
    double share;
    return pks_parse_share(text, &share, error);
}

bool pks_check_loss_limit(const char *text, GError **error)
{
    pks_loss_limit limit;
    return pks_parse_loss_limit(text, &limit, error);
}
