/* The procedures of RFC 2544 against a model link, and the steps of Y.1564. */
#include <math.h>

#include "base/clock.h"
#include "methods/mtu.h"
#include "methods/rfc2544.h"
#include "methods/y1564.h"

#define LINE_PPS 59523809.523 /* 64-byte frames at 40 Gbit/s */

typedef struct {
    double capacity_pps, buffer_frames; /* a queue that is served at a fixed rate */
    double tester_pps;                  /* the most that the tester sends */
    double receiver_pps;                /* and takes in */
    double loss_share;                  /* at any rate */
    unsigned trials_left;
    unsigned disturbed_trial; /* in which the tester gives only nine tenths; from 1 */

    pks_progress progress;
    pks_benchmark benchmark;
    pks_size_result size;
} model;

static bool measure_model(void *context, G_GNUC_UNUSED const char *phase, const pks_load *load,
                          pks_measurement *found)
{
    model *m = context;
    if (m->trials_left-- == 0)
        return false;
    g_assert_cmpfloat(load->total_pps, <=, LINE_PPS);
    double pps =
        fmin(load->total_pps, m->tester_pps) * (m->benchmark.trials->len + 1 == m->disturbed_trial ? 0.9 : 1);
    double seconds = load->count ? (double)load->count / pps : (double)load->duration_ns / 1e9;
    double sent = round(pps * seconds);
    double by_link =
        fmax(ceil(sent - m->capacity_pps * seconds - m->buffer_frames), 0) + floor(sent * m->loss_share);
    double by_tester = fmax(ceil(sent - by_link - m->receiver_pps * seconds), 0);
    found->asked_pps = load->total_pps;
    found->offered_pps = pps;
    found->sent = (uint64_t)sent;
    found->lost = (uint64_t)fmin(by_link + by_tester, sent);
    found->carried_pps = (double)(found->sent - found->lost) / seconds;
    found->is_short = pps < 0.99 * load->total_pps;
    found->limit = by_link > 0                        ? PKS_LIMIT_LINK
                   : by_tester > 0 || found->is_short ? PKS_LIMIT_TESTER
                                                      : PKS_LIMIT_NONE;
    found->latency =
        (pks_delays){.samples = 1, .min = 10, .mean = 100 * (int64_t)(m->trials_left % 2), .max = 900};
    return true;
}

static void model_init(model *m, unsigned parts)
{
    *m = (model){
        .capacity_pps = INFINITY, .tester_pps = INFINITY, .receiver_pps = INFINITY, .trials_left = 1000};
    m->size = (pks_size_result){64, LINE_PPS, LINE_PPS,
                                .loss_curve = g_array_new(false, false, sizeof(pks_measurement))};
    m->benchmark = (pks_benchmark){
        {parts, 60 * PKS_NS_PER_S, 60 * PKS_NS_PER_S, 0, 2 * PKS_NS_PER_S, 0.005, 20, 3, 0, 0},
        measure_model,
        m,
        &m->progress,
        g_array_new(false, false, sizeof(pks_measurement))};
}

static void model_clear(model *m)
{
    g_array_unref(m->size.loss_curve);
    g_array_unref(m->benchmark.trials);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model, model_clear)

static void run(model *m)
{
    g_assert_true(pks_benchmark_size(&m->benchmark, &m->size));
}

static void test_line_rate_takes_one_trial(void)
{
    g_auto(model) m;
    model_init(&m, PKS_PART_THROUGHPUT | PKS_PART_BACK_TO_BACK);
    run(&m);
    g_assert_cmpfloat(m.size.pps, ==, LINE_PPS);
    g_assert_cmpint(m.size.limit, ==, PKS_LIMIT_NONE);
    g_assert_cmpuint(m.benchmark.trials->len, ==, 1);
    g_assert_cmpuint(m.size.burst.searches, ==, 0);
}

static double random_pps(GRand *random)
{
    return LINE_PPS * pow(10, g_rand_double_range(random, -4, 0.2));
}

static void test_names_the_narrowest_of_three(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(9004);
    for (int round = 0; round < 3000; round++) {
        g_auto(model) m;
        model_init(&m, PKS_PART_THROUGHPUT);
        m.capacity_pps = random_pps(random);
        m.tester_pps = random_pps(random);
        m.receiver_pps = random_pps(random);
        run(&m);
        double tester_pps = fmin(m.tester_pps, m.receiver_pps);
        double truth_pps = fmin(fmin(m.capacity_pps, tester_pps), LINE_PPS);
        g_assert_cmpfloat(m.size.pps, <=, truth_pps * 1.00001);
        g_assert_cmpfloat(m.size.pps, >=, truth_pps / 1.0051);
        g_assert_cmpuint(m.benchmark.trials->len, <=, 10);
        if (m.capacity_pps < 0.98 * fmin(tester_pps, LINE_PPS))
            g_assert_cmpint(m.size.limit, ==, PKS_LIMIT_LINK);
        if (tester_pps < 0.98 * fmin(m.capacity_pps, LINE_PPS))
            g_assert_cmpint(m.size.limit, ==, PKS_LIMIT_TESTER);
    }
}

static void test_one_disturbed_trial_does_not_end_the_search(void)
{
    for (unsigned trial = 1; trial <= 4; trial++) {
        g_auto(model) m;
        model_init(&m, PKS_PART_THROUGHPUT);
        m.capacity_pps = 1e6;
        m.disturbed_trial = trial;
        run(&m);
        g_assert_cmpfloat_with_epsilon(m.size.pps, 1e6, 0.005e6);
        g_assert_cmpint(m.size.limit, ==, PKS_LIMIT_LINK);
    }
}

static void test_steady_loss_gives_no_throughput(void)
{
    for (int dead = 0; dead <= 1; dead++) {
        g_auto(model) m;
        model_init(&m, PKS_PARTS_RFC2544 & ~(unsigned)PKS_PART_LOSS);
        m.loss_share = dead ? 1 : 0.01;
        run(&m);
        g_assert_cmpfloat(m.size.pps, ==, 0);
        g_assert_cmpint(m.size.limit, ==, PKS_LIMIT_LINK);
        g_assert_cmpuint(m.benchmark.trials->len, <=, dead ? 2 : 25);
    }
}

/* A buffer hides a tenth of overload from a trial of one second. */
static void test_full_trial_has_the_last_word(void)
{
    g_auto(model) m;
    model_init(&m, PKS_PART_THROUGHPUT);
    m.capacity_pps = 1e6;
    m.buffer_frames = 1e5;
    m.benchmark.settings.search_trial_ns = PKS_NS_PER_S;
    run(&m);
    g_assert_cmpfloat_with_epsilon(m.size.pps, 1e6, 0.005e6);
}

static void test_latency_repeats(void)
{
    g_auto(model) m;
    model_init(&m, PKS_PART_THROUGHPUT | PKS_PART_LATENCY);
    run(&m);
    g_assert_cmpuint(m.size.latency.trials, ==, 20);
    g_assert_cmpfloat_with_epsilon((double)m.size.latency.latency.mean, 50, 2);
    const pks_measurement *last = &g_array_index(m.benchmark.trials, pks_measurement, 20);
    g_assert_cmpuint(last->sent, ==, (uint64_t)round(120 * LINE_PPS));
}

static void test_loss_curve(void)
{
    g_auto(model) m;
    model_init(&m, PKS_PART_LOSS);
    m.capacity_pps = 0.75 * LINE_PPS;
    run(&m);
    g_assert_cmpuint(m.size.loss_curve->len, ==, 5);
    for (guint i = 0; i < 5; i++) {
        const pks_measurement *point = &g_array_index(m.size.loss_curve, pks_measurement, i);
        double share = 1 - 0.1 * i;
        g_assert_cmpfloat_with_epsilon(point->offered_pps / LINE_PPS, share, 1e-9);
        g_assert_cmpfloat_with_epsilon((double)point->lost / (double)point->sent, fmax(1 - 0.75 / share, 0),
                                       1e-6);
    }
}

/* At twice the capacity, half of a burst is forwarded meanwhile, so a burst is twice the buffer. */
static void test_back_to_back(void)
{
    for (int slow = 0; slow <= 1; slow++) {
        g_auto(model) m;
        model_init(&m, PKS_PART_THROUGHPUT | PKS_PART_BACK_TO_BACK);
        m.tester_pps = slow ? LINE_PPS / 10 : LINE_PPS;
        m.capacity_pps = m.tester_pps / 2;
        m.buffer_frames = 5000;
        run(&m);
        g_assert_cmpuint(m.size.burst.searches, ==, 3);
        g_assert_cmpfloat_with_epsilon(m.size.burst.mean_frames, 9975, 26);
        g_assert_cmpfloat_with_epsilon(m.size.burst.burst_pps, m.tester_pps, 1);
        g_assert_cmpint(m.size.burst.limit, ==, slow ? PKS_LIMIT_TESTER : PKS_LIMIT_LINK);
    }
}

static void test_an_unfinished_search_gives_no_figure(void)
{
    g_auto(model) m;
    model_init(&m, PKS_PART_THROUGHPUT);
    m.capacity_pps = 1e6;
    m.trials_left = 2;
    g_assert_false(pks_benchmark_size(&m.benchmark, &m.size));
    g_assert_false(m.size.has_throughput);
}

static void test_confirming_never_goes_above_the_top(void)
{
    g_auto(model) m;
    model_init(&m, PKS_PART_THROUGHPUT);
    m.benchmark.settings.search_trial_ns = PKS_NS_PER_S;
    m.disturbed_trial = 1;
    run(&m);
    g_assert_cmpfloat(m.size.pps, ==, LINE_PPS);
    g_assert_cmpint(m.size.limit, ==, PKS_LIMIT_NONE);
}

static void test_verdict_of_a_size(void)
{
    enum {
        WITH_LATENCY = PKS_PART_THROUGHPUT | PKS_PART_LATENCY
    };
    static const struct {
        unsigned parts, disturbed_trial, trials_left;
        double loss_share;
        pks_verdict verdict;
        const char *words;
    } cases[] = {
        {PKS_PARTS_RFC2544, 0, 1000, 0, PKS_PASS, ""},
        {WITH_LATENCY, 1, 1000, 0, PKS_INCONCLUSIVE, "the link carries at least"},
        {WITH_LATENCY, 5, 1000, 0, PKS_INCONCLUSIVE, "did not keep up in 1 of 20 latency trials"},
        {WITH_LATENCY, 0, 1000, 1, PKS_FAIL, "lost at every rate"},
        {PKS_PART_LOSS, 0, 1000, 1, PKS_FAIL, "lost at every rate"},
        {PKS_PART_LOSS, 0, 2, 1, PKS_PASS, ""}, /* stopped, which is the caller's to say */
        {PKS_PART_LOSS, 1, 1000, 0, PKS_INCONCLUSIVE, "below the top of the loss curve"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(model) m;
        model_init(&m, cases[i].parts);
        m.disturbed_trial = cases[i].disturbed_trial;
        m.trials_left = cases[i].trials_left;
        m.loss_share = cases[i].loss_share;
        pks_benchmark_size(&m.benchmark, &m.size);
        g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
        g_assert_cmpint(pks_size_judge(&m.size, cases[i].parts, "eth1", reasons, NULL), ==, cases[i].verdict);
        g_assert_nonnull(strstr(reasons->len ? reasons->pdata[0] : "", cases[i].words));
    }
}

static void expect_steps(pks_service_terms terms, const char *expected)
{
    pks_service_step steps[PKS_MAX_SERVICE_STEPS];
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0, count = pks_service_steps(&terms, PKS_PARTS_Y1564, steps); i < count; i++)
        g_string_append_printf(text, "%s=%g ", steps[i].name, steps[i].asked_bps);
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void test_service_steps(void)
{
#define RAMP "cir-25=25 cir-50=50 cir-75=75 cir-100=100"
    expect_steps((pks_service_terms){100, 40, 1000, 0, 0.02, 1, 0, 0}, RAMP " eir=140 policing=150");
    expect_steps((pks_service_terms){100, 10, 1000, 0, 0.02, 1, 0, 0}, RAMP " eir=110 policing=135");
    expect_steps((pks_service_terms){100, 0, 110, 0, 0.02, 1, 0, 0}, RAMP " policing=110");
    expect_steps((pks_service_terms){100, 0, 100, 0, 0.02, 1, 0, 0}, RAMP);
}

static void test_policing_verdict(void)
{
    static const struct {
        double received, doubtful;
        pks_verdict verdict;
    } cases[] = {{100, 0, PKS_PASS},         {142, 0, PKS_PASS}, {143, 0, PKS_FAIL},
                 {99, 0, PKS_FAIL},          {90, 9, PKS_FAIL},  {90, 20, PKS_INCONCLUSIVE},
                 {140, 10, PKS_INCONCLUSIVE}};
    const pks_service_step step = {"policing", PKS_PART_POLICING, 150, 100, 142.8, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *reason = NULL;
        g_assert_cmpint(pks_service_step_judge(&step, cases[i].received, cases[i].doubtful, &reason), ==,
                        cases[i].verdict);
        g_assert_cmpint(reason == NULL, ==, cases[i].verdict == PKS_PASS);
    }
}

/* 1 Mbit of buckets, at 100 Mbit/s with 25% oversent. */
static void test_policing_allows_for_the_buckets(void)
{
    pks_service_terms terms = {100e6, 0, 1e9, 0, 0.05, 1000000000, 125000, 0};
    pks_service_step steps[PKS_MAX_SERVICE_STEPS];
    g_assert_cmpuint(pks_service_steps(&terms, PKS_PART_POLICING, steps), ==, 1);
    g_assert_cmpuint(steps->duration_ns, ==, terms.step_ns);
    g_assert_cmpfloat_with_epsilon(steps->most_bps, 106e6, 1);
    g_assert_cmpfloat_with_epsilon(steps->least_bps, 100.9e6, 1);
    terms.step_ns = 10000000;
    pks_service_steps(&terms, PKS_PART_POLICING, steps);
    g_assert_cmpfloat_with_epsilon((double)steps->duration_ns, 100e6, 2);
    g_assert_cmpfloat_with_epsilon(steps->most_bps, 115e6, 1);
}

static void test_every_size_is_found_whatever_is_guessed(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t limit = 60; limit <= 9014; limit++) {
        pks_size_search search = {.passed = 60, .failed = 9015};
        int tries = 0;
        for (uint32_t bytes; (bytes = pks_size_search_next(&search)); tries++) {
            g_assert_true(bytes > search.passed && bytes < search.failed);
            *(bytes <= limit ? &search.passed : &search.failed) = bytes;
            pks_size_search_guess(&search, (uint32_t)g_rand_int_range(random, 0, 10000));
        }
        g_assert_cmpuint(search.passed, ==, limit);
        g_assert_cmpint(tries, <=, 14 + 2 * G_N_ELEMENTS(search.guesses));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rfc2544/line-rate-takes-one-trial", test_line_rate_takes_one_trial);
    g_test_add_func("/rfc2544/names-the-narrowest-of-three", test_names_the_narrowest_of_three);
    g_test_add_func("/rfc2544/one-disturbed-trial", test_one_disturbed_trial_does_not_end_the_search);
    g_test_add_func("/rfc2544/steady-loss-gives-no-throughput", test_steady_loss_gives_no_throughput);
    g_test_add_func("/rfc2544/full-trial-has-the-last-word", test_full_trial_has_the_last_word);
    g_test_add_func("/rfc2544/latency-repeats", test_latency_repeats);
    g_test_add_func("/rfc2544/loss-curve", test_loss_curve);
    g_test_add_func("/rfc2544/back-to-back", test_back_to_back);
    g_test_add_func("/rfc2544/an-unfinished-search-gives-no-figure",
                    test_an_unfinished_search_gives_no_figure);
    g_test_add_func("/rfc2544/confirming-stays-below-the-top", test_confirming_never_goes_above_the_top);
    g_test_add_func("/rfc2544/verdict-of-a-size", test_verdict_of_a_size);
    g_test_add_func("/y1564/service-steps", test_service_steps);
    g_test_add_func("/y1564/policing-verdict", test_policing_verdict);
    g_test_add_func("/y1564/policing-allows-for-the-buckets", test_policing_allows_for_the_buckets);
    g_test_add_func("/mtu/every-size-is-found", test_every_size_is_found_whatever_is_guessed);
    return g_test_run();
}
