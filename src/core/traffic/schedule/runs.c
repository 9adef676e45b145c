#include "traffic/schedule/runs.h"

#include <glib.h>

#include "base/simd.h"

enum {
    MAX_PLACED_RUNS = 8
};

/* Each run has these around it, so that merging needs no test for its end. */
typedef pks_run_key key;
static const key BEFORE_ALL = 0, AFTER_ALL = ~(key)0;

/* Far more than the error of rounding, as a part of the largest key. */
static const double DOUBT = 0x1p-40;

pks_runs pks_runs_make(uint32_t max_runs, size_t max_keys)
{
    size_t capacity = max_keys + 2 * (size_t)max_runs;
    return (pks_runs){.keys = g_new(key, capacity),
                      .spare = g_new(key, capacity),
                      .lengths = g_new(uint32_t, max_runs),
                      .places = g_new(int32_t, max_keys)};
}

void pks_runs_clear(pks_runs *runs)
{
    g_free(runs->keys);
    g_free(runs->spare);
    g_free(runs->lengths);
    g_free(runs->places);
}

void pks_runs_end(pks_runs *runs, key *end, bool is_even)
{
    key *start = pks_runs_begin(runs);
    if (end == start)
        return;
    start[-1] = BEFORE_ALL;
    *end = AFTER_ALL;
    runs->lengths[runs->count++] = (uint32_t)(end - start);
    runs->key_count += (uint32_t)(end - start);
    runs->has_uneven |= !is_even;
}

/* From both ends at once, since each step has to wait for the one before it. */
static void merge_two(const key *a, size_t a_count, const key *b, size_t b_count, key *restrict out)
{
    const key *a_last = a + a_count - 1, *b_last = b + b_count - 1;
    for (key *last = out + a_count + b_count - 1; out <= last; out++, last--) {
        size_t b_is_first = *b < *a, a_is_last = *b_last < *a_last;
        *out = *(b_is_first ? b : a);
        *last = *(a_is_last ? a_last : b_last);
        a += 1 - b_is_first;
        b += b_is_first;
        a_last -= a_is_last;
        b_last -= 1 - a_is_last;
    }
}

/* Gives the one run that is left. */
static const key *merge_in_pairs(const pks_runs *runs)
{
    uint32_t *lengths = runs->lengths;
    key *from = runs->keys, *to = runs->spare;
    for (uint32_t count = runs->count; count > 1; count = (count + 1) / 2) {
        key *in = from, *out = to;
        for (uint32_t i = 0; i < count; i += 2) {
            uint32_t a = lengths[i], b = i + 1 < count ? lengths[i + 1] : 0;
            if (b)
                merge_two(in + 1, a, in + a + 3, b, out + 1);
            else
                memcpy(out + 1, in + 1, a * sizeof *in);
            out[0] = BEFORE_ALL;
            out[a + b + 1] = AFTER_ALL;
            lengths[i / 2] = a + b;
            in += a + b + 4;
            out += a + b + 2;
        }
        to = from;
        from = to == runs->keys ? runs->spare : runs->keys;
    }
    return from + 1;
}

typedef struct {
    const key *keys;
    int32_t length;
    double first, gap;
} even_run;

/* Adds to each place of `own` the keys of `other` that are before it beyond doubt. */
static inline void count_earlier(even_run own, even_run other, double doubt, int32_t *places)
{
    double first = (own.first - other.first - doubt) / other.gap + 1, step = own.gap / other.gap;
    for (int32_t i = 0; i < own.length; i++)
        places[i] += CLAMP((int32_t)(first + step * i), 0, other.length);
}

/* In even runs, a key's place follows by arithmetic. Two keys that are too close to tell apart that way are
 * not counted before each other, so the places then add up to too little, and this fails. */
static PKS_VECTORISED bool place_by_arithmetic(const pks_runs *runs)
{
    even_run all[MAX_PLACED_RUNS];
    double last = 0;
    const key *keys = runs->keys + 1;
    for (uint32_t r = 0; r < runs->count; keys += runs->lengths[r++] + 2) {
        int32_t length = (int32_t)runs->lengths[r];
        all[r] = (even_run){keys, length, (double)keys[0], (double)(keys[1] - keys[0])};
        last = MAX(last, all[r].first + (length > 1 ? all[r].gap * (length - 1) : 0));
    }
    for (even_run *run = all; run < all + runs->count; run++) {
        run->gap = run->length > 1 ? run->gap : 2 * last;
        if (last / run->gap > INT16_MAX)
            return false;
    }
    uint64_t total = 0;
    int32_t *places = runs->places;
    key *out = runs->spare;
    for (const even_run *run = all; run < all + runs->count; run++) {
        const even_run own = *run;
        for (int32_t i = 0; i < own.length; i++)
            places[i] = i;
        for (const even_run *other = all; other < all + runs->count; other++)
            if (other != run)
                count_earlier(own, *other, last * DOUBT, places);
        for (int32_t i = 0; i < own.length; i++)
            total += (uint32_t)places[i];
#pragma GCC unroll 4
        for (int32_t i = 0; i < own.length; i++)
            memcpy(out + places[i], own.keys + i, sizeof *out);
    }
    return total == (uint64_t)runs->key_count * (runs->key_count - 1) / 2;
}

const key *pks_runs_merge(pks_runs *runs, size_t *key_count)
{
    bool may_place = !runs->has_uneven && runs->count > 1 && runs->count <= MAX_PLACED_RUNS;
    const key *merged = may_place && place_by_arithmetic(runs) ? runs->spare : merge_in_pairs(runs);
    *key_count = runs->key_count;
    runs->count = runs->key_count = 0;
    runs->has_uneven = false;
    return merged;
}
