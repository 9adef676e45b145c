#include "base/units.h"

#include "base/clock.h"

typedef struct {
    const char *name;
    uint64_t factor;
} unit;

/* An exact decimal, digits x 10^exponent, and the text after it. */
typedef struct {
    pks_u128 digits;
    int exponent;
    const char *suffix;
} decimal;

enum {
    MAX_DIGITS = 20,
    MAX_EXPONENT = 24,
};

static const uint64_t MAX_TIME_NS = UINT64_C(100) * 365 * 86400 * PKS_NS_PER_S;

static const unit TIME_UNITS[] = {
    {"ns", 1},
    {"us", PKS_NS_PER_US},
    {"\u00b5s", PKS_NS_PER_US},
    {"\u03bcs", PKS_NS_PER_US},
    {"ms", PKS_NS_PER_MS},
    {"s", PKS_NS_PER_S},
    {"sec", PKS_NS_PER_S},
    {"", PKS_NS_PER_S},
    {"m", 60 * PKS_NS_PER_S},
    {"min", 60 * PKS_NS_PER_S},
    {"h", 3600 * PKS_NS_PER_S},
    {"d", 86400 * PKS_NS_PER_S},
    {NULL, 0},
};

static uint64_t find_unit(const unit *units, const char *name)
{
    while (units->name && g_ascii_strcasecmp(units->name, name) != 0)
        units++;
    return units->factor;
}

/* Steps over k, M, G or T. */
static uint64_t take_prefix(const char **suffix, uint64_t base)
{
    uint64_t factor = 1;
    for (const char *prefix = "kmgt"; *prefix; prefix++) {
        factor *= base;
        if (g_ascii_tolower(**suffix) == *prefix) {
            ++*suffix;
            return factor;
        }
    }
    return 1;
}

static bool read_decimal(const char *text, const char *expected, decimal *number, GError **error)
{
    *number = (decimal){0};
    const char *at = text;
    int significant = 0;
    bool any_digit = false;
    for (bool fraction = false; g_ascii_isdigit(*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
            continue;
        }
        any_digit = true;
        number->digits = number->digits * 10 + (uint8_t)(*at - '0');
        number->exponent -= fraction;
        significant += number->digits != 0;
        if (significant > MAX_DIGITS || number->exponent < -MAX_EXPONENT)
            return pks_fail_input(error, "'%s' has too many digits; use at most %d", text, MAX_DIGITS);
    }
    if (!any_digit)
        return pks_fail_input(error, "'%s' is not %s", text, expected);
    if (at[0] == ',' && g_ascii_isdigit(at[1]))
        return pks_fail_input(
            error,
            "'%s' has a comma in a number; write decimals with a point and thousands with no separator",
            text);
    if (g_ascii_tolower(at[0]) == 'e' && (g_ascii_isdigit(at[1]) || at[1] == '-' || at[1] == '+')) {
        char *end;
        gint64 exponent = g_ascii_strtoll(at + 1, &end, 10);
        if (end == at + 1 || exponent < -MAX_EXPONENT - number->exponent || exponent > MAX_EXPONENT)
            return pks_fail_input(error, "'%s' is not %s", text, expected);
        number->exponent += (int)exponent;
        at = end;
    }
    number->suffix = at + strspn(at, " \t");
    return true;
}

/* number x factor as a fraction; false where the numerator overflows. */
static bool to_fraction(decimal number, uint64_t factor, pks_u128 *numerator, pks_u128 *denominator)
{
    bool overflow = __builtin_mul_overflow(number.digits, factor, numerator);
    *denominator = 1;
    for (int i = 0; i < number.exponent; i++)
        overflow |= __builtin_mul_overflow(*numerator, 10, numerator);
    for (int i = 0; i > number.exponent; i--)
        *denominator *= 10;
    return !overflow;
}

static bool to_whole(const char *text, decimal number, uint64_t factor, uint64_t *whole, GError **error)
{
    pks_u128 numerator, denominator;
    if (!to_fraction(number, factor, &numerator, &denominator) || numerator / denominator > UINT64_MAX)
        return pks_fail_input(error, "'%s' is too large; use a smaller value", text);
    if (numerator % denominator)
        return pks_fail_input(error, "'%s' has too many decimals; round it", text);
    *whole = (uint64_t)(numerator / denominator);
    return true;
}

pks_fine_ns pks_fine_ratio(pks_u128 numerator_ns, pks_u128 denominator)
{
    if (numerator_ns / denominator > MAX_TIME_NS)
        return PKS_FINE_NS(MAX_TIME_NS);
    pks_fine_ns result = numerator_ns / denominator;
    pks_u128 rest = numerator_ns % denominator;
    for (int bit = 0; bit < 64; bit++) {
        bool set = rest >= denominator - rest;
        rest = set ? rest - (denominator - rest) : rest * 2;
        result = result << 1 | set;
    }
    return result + (rest != 0);
}

bool pks_parse_count(const char *text, uint64_t *count, GError **error)
{
    static const char expected[] = "a whole number such as 1000, 10k or 1e6";
    if (g_ascii_strncasecmp(text, "0x", 2) == 0 &&
        g_ascii_string_to_unsigned(text + 2, 16, 0, G_MAXUINT64, count, NULL))
        return true;
    decimal number;
    if (!read_decimal(text, expected, &number, error))
        return false;
    uint64_t factor = take_prefix(&number.suffix, 1000);
    if (*number.suffix)
        return pks_fail_input(error, "'%s' is not %s", text, expected);
    /* 1.000 is a thousand in half the world. */
    if (factor == 1 && strchr(text, '.') && !strpbrk(text, "eE"))
        return pks_fail_input(error, "'%s' is not a whole number; write it with no point or separator", text);
    return to_whole(text, number, factor, count, error);
}

bool pks_parse_bytes(const char *text, uint64_t *bytes, GError **error)
{
    static const char expected[] = "a size such as 128, 100MB or 1GiB";
    static const unit names[] = {{"", 1}, {"b", 1}, {"ib", 1}, {"bytes", 1}, {NULL, 0}};
    decimal number;
    if (!read_decimal(text, expected, &number, error))
        return false;
    uint64_t factor = take_prefix(&number.suffix, strpbrk(number.suffix, "iI") ? 1024 : 1000);
    if (!find_unit(names, number.suffix))
        return pks_fail_input(error, "'%s' is not %s", text, expected);
    return to_whole(text, number, factor, bytes, error);
}

bool pks_parse_number(const char *text, double *number, GError **error)
{
    static const char expected[] = "a number such as 2 or 0.5";
    decimal exact;
    if (!read_decimal(text, expected, &exact, error))
        return false;
    if (*exact.suffix)
        return pks_fail_input(error, "'%s' is not %s", text, expected);
    *number = g_ascii_strtod(text, NULL);
    return true;
}

bool pks_parse_flag(const char *text, bool *flag, GError **error)
{
    static const unit words[] = {{"no", 1},   {"false", 1}, {"off", 1}, {"0", 1}, {"yes", 2},
                                 {"true", 2}, {"on", 2},    {"1", 2},   {NULL, 0}};
    uint64_t meaning = find_unit(words, text);
    *flag = meaning == 2;
    return meaning || pks_fail_input(error, "'%s' is not yes or no", text);
}

static bool parse_time(const char *text, bool needs_unit, pks_fine_ns *time, GError **error)
{
    static const char expected[] = "a time such as 500ns, 7us, 10ms, 60s, 15m or 1h";
    decimal number;
    if (!read_decimal(text, expected, &number, error))
        return false;
    uint64_t unit_ns = find_unit(TIME_UNITS, number.suffix);
    if (!unit_ns)
        return pks_fail_input(error, "'%s' is not %s", text, expected);
    if (needs_unit && !*number.suffix && number.digits)
        return pks_fail_input(error, "'%s' has no unit; write %sns, %sus, %sms or %ss", text, text, text,
                              text, text);
    pks_u128 numerator, denominator;
    if (!to_fraction(number, unit_ns, &numerator, &denominator) || numerator / denominator > MAX_TIME_NS)
        return pks_fail_input(error, "'%s' is over the limit of 100 years; use a shorter time", text);
    *time = pks_fine_ratio(numerator, denominator);
    return true;
}

bool pks_parse_duration(const char *text, uint64_t *time_ns, GError **error)
{
    pks_fine_ns time;
    if (!parse_time(text, false, &time, error))
        return false;
    *time_ns = (uint64_t)((time + UINT64_MAX) >> 64);
    return true;
}

bool pks_parse_gap(const char *text, pks_fine_ns *gap, GError **error)
{
    return parse_time(text, true, gap, error);
}

static bool read_any_rate(const char *text, const char *expected, pks_rate *rate, GError **error)
{
    static const unit bit_names[] = {{"", 1},    {"b", 1},     {"bps", 1},    {"b/s", 1},
                                     {"bit", 1}, {"bit/s", 1}, {"bits/s", 1}, {NULL, 0}};
    static const unit frame_names[] = {{"pps", 1}, {"fps", 1}, {"frames/s", 1}, {NULL, 0}};
    *rate = (pks_rate){.unit = PKS_RATE_MAX};
    if (g_ascii_strcasecmp(text, "max") == 0)
        return true;
    decimal number;
    if (!read_decimal(text, expected, &number, error))
        return false;
    uint64_t factor = take_prefix(&number.suffix, 1000);
    if (strcmp(number.suffix, "B") == 0 || strcmp(number.suffix, "B/s") == 0 ||
        strcmp(number.suffix, "Bps") == 0)
        return pks_fail_input(error, "'%s' could mean bytes; give the rate in bits, such as 80Mbit/s", text);
    if (find_unit(bit_names, number.suffix))
        rate->unit = PKS_RATE_BITS;
    else if (find_unit(frame_names, number.suffix))
        rate->unit = PKS_RATE_FRAMES;
    else if (factor == 1 && strcmp(number.suffix, "%") == 0)
        rate->unit = PKS_RATE_PERCENT;
    else
        return pks_fail_input(error, "'%s' is not %s", text, expected);
    return to_whole(text, number, factor * PKS_RATE_SCALE, &rate->millionths, error);
}

bool pks_rate_is_ambiguous(const char *text)
{
    decimal number;
    pks_rate rate;
    return read_decimal(text, "", &number, NULL) && !*number.suffix && read_any_rate(text, "", &rate, NULL) &&
           rate.millionths > 0 && rate.millionths < UINT64_C(1000000) * PKS_RATE_SCALE;
}

static bool read_rate(const char *text, const char *expected, bool may_be_frames, pks_rate *rate,
                      GError **error)
{
    if (pks_rate_is_ambiguous(text))
        return pks_fail_input(error, "'%s' has no unit; write %s%s, %sM or %sbps", text, text,
                              may_be_frames ? "pps" : "k", text, text);
    return read_any_rate(text, expected, rate, error);
}

bool pks_parse_rate(const char *text, pks_rate *rate, GError **error)
{
    if (!read_rate(text, "a rate such as 40G, 78Mbit/s, 100kpps, 50% or max", true, rate, error))
        return false;
    return rate->unit == PKS_RATE_MAX || rate->millionths ||
           pks_fail_input(error, "'%s' would send nothing; use a rate above 0", text);
}

bool pks_parse_bit_rate(const char *text, uint64_t *bps, GError **error)
{
    static const char expected[] = "a bit rate such as 40G or 9.28Gbit/s";
    pks_rate rate;
    if (!read_rate(text, expected, false, &rate, error))
        return false;
    if (rate.unit != PKS_RATE_BITS || rate.millionths < PKS_RATE_SCALE)
        return pks_fail_input(error, "'%s' is not %s", text, expected);
    *bps = rate.millionths / PKS_RATE_SCALE;
    return true;
}
