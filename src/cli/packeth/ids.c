/* Mode 5. Each frame of the repeating mix is a stream, and the streams take equal turns. */
#include "base/limits.h"
#include "proto/proto.h"
#include "rules.h"
#include "translate.h"

enum {
    HEADER_BYTES = 54,
    MIX_FRAMES = 4,
};

/* Which of four frames attack, for each value of -a. */
static const char *const MIXES[] = {"....", "A...", "A.A.", ".AAA", "AAAA"};

static const char *const FIELDS[][2] = {
    {"ip.ttl", "32"},      {"tcp.srcport", "80"}, {"tcp.dstport", "random:1..65535"},
    {"tcp.seq", "random"}, {"tcp.ack", "random"}, {"tcp.window_size_value", "5840"},
};

/* A rule's first content, a zero, its other contents, then those of the rules after it. */
static char *attack_payload(const GArray *rules, guint index, guint room)
{
    const packeth_rule *rule = &g_array_index(rules, packeth_rule, index);
    g_autoptr(GByteArray) payload = g_byte_array_new();
    g_byte_array_append(payload, rule->contents->data, MIN(rule->first_bytes, room));
    g_byte_array_append(payload, &(uint8_t){0}, 1);
    g_byte_array_append(payload, rule->contents->data + rule->first_bytes,
                        MIN(rule->contents->len - rule->first_bytes, room));
    while (payload->len < room) {
        rule = &g_array_index(rules, packeth_rule, ++index % rules->len);
        g_byte_array_append(payload, rule->contents->data, MIN(rule->contents->len, room));
    }
    g_autofree char *hex = pks_hex_format(payload->data, room);
    return g_strconcat("hex:", hex, NULL);
}

static void warn_of_long_rules(const GArray *rules, const packeth_flags *flags, GPtrArray *warnings)
{
    guint count = 0;
    for (guint i = 0; i < rules->len; i++) {
        const packeth_rule *rule = &g_array_index(rules, packeth_rule, i);
        count += HEADER_BYTES + rule->contents->len + (rule->first_bytes < rule->contents->len) >
                 flags->sizes.last;
    }
    if (count)
        pks_warn(warnings,
                 "%s: rules whose contents do not fit the frame are cut short: %u of %u; use a larger size",
                 flags->path, count, rules->len);
}

typedef struct {
    pks_plan *plan;
    const GArray *rules;
    const char *mix;
    guint frames, attacks; /* in one cycle */
    guint attacks_added;
} cycle;

/* The frames after which both the mix and the rules start again, or as many whole mixes as there is room for.
 */
static void size_cycle(cycle *c, guint quarters, guint most_streams)
{
    guint mixes = 1;
    while (mixes * quarters % c->rules->len)
        mixes++;
    if (mixes > most_streams / MIX_FRAMES)
        mixes = MIN((c->rules->len + quarters - 1) / quarters, most_streams / MIX_FRAMES);
    c->frames = quarters ? mixes * MIX_FRAMES : 1;
    c->attacks = mixes * quarters;
}

/* Each in turn. A cycle with too few attacks takes them evenly from the file, and the next takes others. */
static guint next_rule(cycle *c)
{
    guint attack = c->attacks_added++, count = c->rules->len;
    if (c->attacks >= count)
        return attack % count;
    return (guint)(((uint64_t)(attack % c->attacks) * count / c->attacks + attack / c->attacks) % count);
}

static pks_stream *add_frame(cycle *c, const packeth_flags *flags, guint position)
{
    pks_stream *stream = pks_plan_add_stream(c->plan, NULL, "eth/ip/tcp");
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        pks_entries_set(stream->settings, FIELDS[i][0], FIELDS[i][1]);
    packeth_set_shape(stream, flags, c->frames);
    if (c->mix[position % MIX_FRAMES] == 'A') {
        g_autofree char *payload =
            attack_payload(c->rules, next_rule(c), (guint)flags->sizes.last - HEADER_BYTES);
        pks_entries_set(stream->settings, "payload", payload);
    }
    return stream;
}

/* A stream's own ramp sends a frame as each step begins, which is too many where a cycle outlasts a step. So
 * every step gets streams of its own, with a share of its frames each. */
static void add_paced_steps(cycle *c, const packeth_flags *flags)
{
    packeth_flags step = *flags;
    uint64_t start_ns = 0;
    for (uint64_t size = flags->sizes.first; size <= flags->sizes.last; size += flags->sizes.step) {
        step.sizes = (packeth_ramp){.first = size, .last = size};
        uint64_t frames = packeth_frames_in_step(flags, size);
        for (guint i = 0; i < MIN(c->frames, frames); i++)
            packeth_set_window(add_frame(c, &step, i),
                               start_ns + (uint64_t)(packeth_period(flags, size) * i >> 64),
                               (frames - i + c->frames - 1) / c->frames);
        start_ns += flags->step_ns;
    }
}

bool packeth_add_ids_frames(pks_plan *plan, const packeth_flags *flags, GPtrArray *warnings, GError **error)
{
    g_autoptr(GArray) rules = packeth_rules_load(flags->path, warnings, error);
    if (!rules)
        return false;
    guint quarters = (guint)flags->attack_quarters;
    guint paced_steps = quarters && packeth_period(flags, 1) ? (guint)packeth_ramp_steps(&flags->sizes) : 1;
    if (paced_steps > PKS_MAX_STREAMS / MIX_FRAMES)
        return pks_fail_input(error, "-s has %u steps, and mode 5 takes %d; use a larger step", paced_steps,
                              PKS_MAX_STREAMS / MIX_FRAMES);
    cycle c = {.plan = plan, .rules = rules, .mix = MIXES[quarters]};
    size_cycle(&c, quarters, PKS_MAX_STREAMS / paced_steps);
    if (quarters)
        warn_of_long_rules(rules, flags, warnings);
    if (quarters && c.attacks < rules->len)
        pks_warn(
            warnings,
            "%s: only %u of the %u rules start a frame of each size, and the others follow them as far as "
            "they fit; split the file to give each its own",
            flags->path, c.attacks, rules->len);
    if (paced_steps > 1)
        add_paced_steps(&c, flags);
    for (guint i = 0; paced_steps == 1 && i < c.frames; i++)
        add_frame(&c, flags, i);
    return true;
}
