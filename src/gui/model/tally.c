#include "model/tally.h"

#include <stdbool.h>

#include "report/json.h"

static void accumulate_counts(json_t *total, const json_t *change)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)change, key, value)
    {
        bool is_rate = g_str_equal(key, "pps") || g_str_has_suffix(key, "_bps");
        json_int_t sum = json_integer_value(json_object_get(total, key)) + json_integer_value(value);
        json_object_set_new(total, key, is_rate ? json_incref(value) : json_integer(sum));
    }
}

static void accumulate_row(json_t *total, const json_t *change)
{
    static const char *const keys[] = {"name", "direction", "tx", "rx"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const json_t *value = json_object_get(change, keys[i]);
        if (json_is_object(value) && json_object_get(total, keys[i]))
            accumulate_counts(json_object_get(total, keys[i]), value);
        else if (value)
            json_object_set_new(total, keys[i], json_deep_copy(value));
    }
}

void gui_tally_add(json_t *so_far, const json_t *interval)
{
    /* A phase may have other streams than the one before, so its counts start afresh. */
    if (!g_str_equal(pks_json_get_text(so_far, "phase"), pks_json_get_text(interval, "phase"))) {
        json_object_clear(so_far);
        json_object_set_new(so_far, "phase", json_string(pks_json_get_text(interval, "phase")));
    }
    accumulate_row(so_far, interval);
    if (!json_object_get(so_far, "streams"))
        json_object_set_new(so_far, "streams", json_array());
    json_t *totals = json_object_get(so_far, "streams");
    const json_t *changes = json_object_get(interval, "streams");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        if (i == json_array_size(totals))
            json_array_append_new(totals, json_object());
        accumulate_row(json_array_get(totals, i), json_array_get(changes, i));
    }
}
