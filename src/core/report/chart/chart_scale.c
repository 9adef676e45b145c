#include "report/chart/chart_scale.h"

#include <math.h>

#define SLACK 1e-9          /* so that rounding never drops a tick at an end */
#define LOG_COUNT_FLOOR 0.6 /* a count of 1 still has a bar */
#define MINUTE_NS 60e9
#define HOUR_NS 3600e9
#define DAY_NS 86400e9

typedef struct {
    double from; /* the least value that is written this way */
    double size;
    const char *suffix; /* NULL ends a table */
} multiple;

static const multiple plain[] = {
    {0, 1, ""}, {1e4, 1e3, " k"}, {1e6, 1e6, " M"}, {1e9, 1e9, " G"}, {.suffix = NULL}};
static const multiple percents[] = {{0, 1, "%"}, {.suffix = NULL}};
static const multiple times[] = {
    {0, 1, " ns"}, {1e3, 1e3, " us"}, {1e6, 1e6, " ms"}, {1e9, 1e9, " s"}, {.suffix = NULL}};
static const multiple bit_rates[] = {{0, 1, " bit/s"},      {1e3, 1e3, " kbit/s"},   {1e6, 1e6, " Mbit/s"},
                                     {1e9, 1e9, " Gbit/s"}, {1e12, 1e12, " Tbit/s"}, {.suffix = NULL}};
static const multiple frame_rates[] = {
    {0, 1, " pps"}, {1e3, 1e3, " kpps"}, {1e6, 1e6, " Mpps"}, {1e9, 1e9, " Gpps"}, {.suffix = NULL}};
static const multiple sizes[] = {
    {0, 1, " B"}, {1e4, 1e3, " kB"}, {1e6, 1e6, " MB"}, {1e9, 1e9, " GB"}, {.suffix = NULL}};

static const multiple *const multiples[] = {
    [PKS_UNIT_NUMBER] = plain,     [PKS_UNIT_COUNT] = plain,     [PKS_UNIT_NS] = times,
    [PKS_UNIT_BPS] = bit_rates,    [PKS_UNIT_PPS] = frame_rates, [PKS_UNIT_BYTES] = sizes,
    [PKS_UNIT_PERCENT] = percents,
};

static multiple multiple_for(pks_unit unit, double magnitude)
{
    const multiple *chosen = multiples[unit];
    while (chosen[1].suffix && magnitude * (1 + SLACK) >= chosen[1].from)
        chosen++;
    return *chosen;
}

static multiple multiple_for_steps(pks_unit unit, double magnitude, double step)
{
    if (unit != PKS_UNIT_NS || step < MINUTE_NS)
        return multiple_for(unit, magnitude);
    return step >= DAY_NS    ? (multiple){0, DAY_NS, " d"}
           : step >= HOUR_NS ? (multiple){0, HOUR_NS, " h"}
                             : (multiple){0, MINUTE_NS, " min"};
}

static void add_tick(pks_scale *scale, double value, multiple in)
{
    if (scale->tick_count == PKS_MAX_TICKS)
        return;
    pks_tick *tick = &scale->ticks[scale->tick_count++];
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    tick->value = value;
    g_snprintf(tick->label, sizeof tick->label, "%s%s",
               value == 0 ? "0" : g_ascii_formatd(number, sizeof number, "%.12g", value / in.size),
               value == 0 ? "" : in.suffix);
}

/* The least of 1, 2 and 5 times a power of ten that is not below `least`. */
static double round_up(double least)
{
    double decade = pow(10, floor(log10(least)));
    double digits = least / decade / (1 + SLACK);
    return decade * (digits <= 1 ? 1 : digits <= 2 ? 2 : digits <= 5 ? 5 : 10);
}

static double round_step(pks_unit unit, double least)
{
    static const double clock_steps_s[] = {15,   30,   60,   120,   300,   600,  900,
                                           1800, 3600, 7200, 10800, 21600, 43200};
    if (unit == PKS_UNIT_COUNT || unit == PKS_UNIT_BYTES)
        return round_up(fmax(least, 1));
    if (unit != PKS_UNIT_NS || least <= 10e9)
        return round_up(least);
    for (size_t i = 0; i < G_N_ELEMENTS(clock_steps_s); i++)
        if (least <= clock_steps_s[i] * 1e9)
            return clock_steps_s[i] * 1e9;
    return DAY_NS * round_up(fmax(least / DAY_NS, 1));
}

static void place_linear_ticks(pks_scale *scale, pks_unit unit, double wanted_ticks, bool ends_on_ticks)
{
    double step = round_step(unit, (scale->max - scale->min) / wanted_ticks);
    if (ends_on_ticks) {
        scale->min = floor(scale->min / step + SLACK) * step;
        scale->max = ceil(scale->max / step - SLACK) * step;
    }
    multiple in = multiple_for_steps(unit, fmax(fabs(scale->min), fabs(scale->max)), step);
    double first = ceil(scale->min / step - SLACK);
    for (int i = 0; i < PKS_MAX_TICKS && first + i <= scale->max / step + SLACK; i++)
        add_tick(scale, (first + i) * step, in);
}

static void place_log_ticks(pks_scale *scale, pks_unit unit, double wanted_ticks)
{
    static const double digits[] = {1, 2, 5};
    double decades = log10(scale->max / scale->min);
    size_t digit_count = decades * 3 <= wanted_ticks ? G_N_ELEMENTS(digits) : 1;
    int stride = (int)ceil(decades / wanted_ticks);
    for (int power = (int)floor(log10(scale->min)); power <= log10(scale->max) + SLACK; power++) {
        for (size_t i = 0; i < digit_count && power % stride == 0; i++) {
            double value = digits[i] * pow(10, power);
            if (value >= scale->min * (1 - SLACK) && value <= scale->max * (1 + SLACK))
                add_tick(scale, value, multiple_for(unit, value));
        }
    }
}

static void fit_log(pks_scale *scale, pks_unit unit, double wanted_ticks, bool ends_on_ticks)
{
    if (ends_on_ticks) {
        /* The low end lies below the least value, so that its bar shows. */
        scale->min = pow(10, ceil(log10(scale->min) - SLACK) - 1);
        scale->max = pow(10, ceil(log10(scale->max) - SLACK));
        if (unit == PKS_UNIT_COUNT)
            scale->min = LOG_COUNT_FLOOR;
    }
    place_log_ticks(scale, unit, wanted_ticks);
    if (scale->tick_count < 2) {
        scale->tick_count = 0;
        place_linear_ticks(scale, unit, wanted_ticks, false);
    }
}

void pks_scale_fit(pks_scale *scale, const pks_axis *axis, double low, double high, double wanted_ticks,
                   bool ends_on_ticks)
{
    if (axis->max > axis->min && (!axis->is_log || axis->min > 0)) {
        low = axis->min;
        high = axis->max;
        ends_on_ticks = false;
    }
    if (low > high) { /* no data */
        low = axis->is_log ? 1 : 0;
        high = axis->is_log ? 10 : 0;
    }
    if (high - low <= fabs(high) * SLACK) {
        double margin = high == 0 ? 1 : fabs(high) / 2;
        low -= high == 0 ? 0 : margin;
        high += margin;
    }
    *scale = (pks_scale){.min = low, .max = high, .is_log = axis->is_log};
    wanted_ticks = CLAMP(wanted_ticks, 2, PKS_MAX_TICKS / 2.0);
    if (axis->is_log)
        fit_log(scale, axis->unit, wanted_ticks, ends_on_ticks);
    else
        place_linear_ticks(scale, axis->unit, wanted_ticks, ends_on_ticks);
}

double pks_scale_fraction(const pks_scale *scale, double value)
{
    if (value <= scale->min)
        return 0;
    if (value >= scale->max)
        return 1;
    return scale->is_log ? log(value / scale->min) / log(scale->max / scale->min)
                         : (value - scale->min) / (scale->max - scale->min);
}
