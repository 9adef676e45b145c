#include "methods/search.h"

#include <math.h>

/* No stride changes the load by more than this factor. */
#define MAX_STRIDE_FACTOR 4.0

/* A link that lost frames this little above the result is the limit, though the tester got no nearer. */
#define NEAR_ENOUGH 0.02

enum {
    MAX_SHORTFALLS = 4
};

pks_search pks_search_begin(double top, double floor, double resolution, double step)
{
    return (pks_search){.top = top,
                        .floor = fmin(floor, top),
                        .resolution = resolution,
                        .step = step,
                        .ceiling = INFINITY,
                        .next = top};
}

static double take_stride(pks_search *search)
{
    search->stride = search->stride > 0 ? 2 * search->stride : search->resolution;
    return fmin(1 + search->stride, MAX_STRIDE_FACTOR);
}

static void move_to(pks_search *search, double load)
{
    if (search->step > 0) {
        load = round(load / search->step) * search->step;
        load = fmin(fmax(load, search->best + search->step), search->ceiling - search->step);
    }
    search->next = fmin(fmax(load, search->floor), search->top);
}

static bool is_narrow(const pks_search *search)
{
    /* The margin is for a gap of exactly one stride. */
    return search->ceiling - search->best <= fmax(search->resolution * search->best * 1.000001, search->step);
}

/* All that the tester gave was carried, which proves that much. If it was flat out, that is the end. Below
 * the top it has already gone faster, so it was disturbed, and gets a few more chances. */
static void record_shortfall(pks_search *search, double offered)
{
    double load = search->next;
    search->best = fmax(search->best, fmin(offered, load));
    search->is_over = load >= search->top || ++search->shortfalls == MAX_SHORTFALLS || is_narrow(search);
    if (!search->is_over)
        move_to(search, fmin((load + fmin(search->ceiling, search->top)) / 2, load * take_stride(search)));
    else if (search->ceiling > search->best * (1 + fmax(search->resolution, NEAR_ENOUGH)))
        search->limit = PKS_LIMIT_TESTER;
}

void pks_search_record(pks_search *search, pks_search_outcome outcome)
{
    double load = search->next;
    if (outcome.limit == PKS_LIMIT_TESTER && outcome.lost_nothing) {
        record_shortfall(search, outcome.offered);
        return;
    }
    if (outcome.limit == PKS_LIMIT_NONE) {
        search->best = load;
        search->limit = load >= search->top ? PKS_LIMIT_NONE : search->limit;
    } else {
        /* Loss at less than was asked shows that the link's limit lies below that, too. */
        bool lower = outcome.limit == PKS_LIMIT_LINK && outcome.offered > search->best;
        search->ceiling = lower ? fmin(load, outcome.offered) : load;
        search->limit = outcome.limit;
    }
    search->is_over = search->best >= search->top || search->ceiling <= search->floor || is_narrow(search);
    if (search->is_over)
        return;

    double middle = (search->best + search->ceiling) / 2;
    if (search->best <= 0)
        move_to(search, fmin(outcome.carried, search->ceiling) / take_stride(search));
    else if (outcome.limit == PKS_LIMIT_NONE)
        move_to(search, fmin(middle, search->best * take_stride(search)));
    else
        move_to(search, middle);
}

void pks_search_confirm(pks_search *search)
{
    search->is_over = search->best <= 0;
    search->next = search->best;
    search->best = 0;
    search->stride = 0;
    search->shortfalls = 0;
}
