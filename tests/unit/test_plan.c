/* A plan survives its two text forms, whatever its names and values hold. */
#include <glib/gstdio.h>

#include "plan/options.h"
#include "plan/spec.h"

static char *awkward_text(GRand *random, const char *prefix)
{
    static const char *const pieces[] = {" ", "\t",     "#",    ";",  "\\", "\"",   "'",
                                         "[", "]",      "=",    "\n", "\r", "a",    "n",
                                         "7", "\u00e9", "\xff", "$",  "-",  "\x0c", "\u00a0"};
    GString *text = g_string_new(prefix);
    for (int left = g_rand_int_range(random, 1, 8); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(text, false);
}

static pks_plan *awkward_plan(GRand *random)
{
    g_autofree char *name = awkward_text(random, "");
    g_autofree char *payload = awkward_text(random, "text:");
    g_autofree char *filter = awkward_text(random, "");
    pks_plan *plan = pks_plan_new();
    pks_stream *stream = pks_plan_add_stream(plan, name, "eth/ip/udp");
    pks_entries_set(stream->settings, "payload", payload);
    pks_entries_set(stream->settings, "filter", filter);
    pks_entries_set(stream->settings, "ip.ttl#1", "1..9");
    return plan;
}

static void assert_same_stream(const pks_plan *plan, const pks_plan *copy)
{
    g_assert_cmpuint(copy->streams->len, ==, 1);
    const pks_stream *before = plan->streams->pdata[0], *after = copy->streams->pdata[0];
    g_assert_cmpstr(after->name, ==, before->name);
    g_assert_cmpstr(after->source, ==, before->source);
    g_assert_cmpuint(after->settings->len, ==, before->settings->len);
    for (guint i = 0; i < before->settings->len; i++) {
        const pks_entry *entry = before->settings->pdata[i];
        g_assert_cmpstr(pks_entries_get(after->settings, entry->key), ==, entry->value);
    }
}

static void test_file_round_trip(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(pks_plan) plan = awkward_plan(random);
        g_autofree char *text = pks_plan_to_text(plan, NULL);
        g_assert_true(g_utf8_validate(text, -1, NULL));
        g_autoptr(pks_plan) copy = pks_plan_parse(text, strlen(text), NULL, &error);
        g_assert_no_error(error);
        assert_same_stream(plan, copy);
    }
}

static pks_plan *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    pks_plan *plan = pks_plan_parse(text, strlen(text), NULL, &error);
    g_assert_no_error(error);
    return plan;
}

static void assert_saves_as(const pks_plan *plan, const char *expected)
{
    g_autofree char *path = NULL, *text = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_assert_true(pks_plan_save(plan, path, NULL) && g_file_get_contents(path, &text, NULL, NULL));
    g_unlink(path);
    g_assert_cmpstr(text, ==, expected);
}

static void test_comments_are_saved_in_place(void)
{
    static const char text[] =
        "# top\n\n; caf\xe9\n\n[plan]  # a\n# b\nversion = 2  ; c\n\n# d\n\nseed = 2\n# e\n"
        "\n# f\n[stream x]  # g]\n# h\nsource = eth  # i\npayload = \"text:j\"  # k\n"
        "\n# l\n\n[stream y]\nsource = eth\n\n# m\n";
    g_autoptr(pks_plan) plan = parse(text);
    g_autoptr(pks_plan) copy = pks_plan_copy(plan);
    g_clear_pointer(&plan, pks_plan_free);
    assert_saves_as(copy, text);

    g_autofree char *bare = pks_plan_to_text(copy, NULL);
    g_assert_cmpstr(bare, ==,
                    "[plan]\nversion = 2\nseed = 2\n\n[stream x]\nsource = eth\npayload = text:j\n"
                    "\n[stream y]\nsource = eth\n");
    g_autoptr(pks_plan) uncommented = parse(bare);
    assert_saves_as(uncommented, bare);
}

static void test_comments_outlive_their_keys(void)
{
    g_autoptr(pks_plan) plan = parse("# top\r\n[stream]\r\nname = x # a\r\n  # b\r\nSIZE = 99 # c\r\n"
                                     "count = 2 # d\r\nsource = eth\r\n\r\n# e\r\n[plan]\r\nversion = 1");
    GPtrArray *settings = ((pks_stream *)plan->streams->pdata[0])->settings;
    pks_entries_set(settings, "size", NULL);
    pks_entries_set(settings, "count", NULL);
    pks_entries_set(settings, "count", "3");
    assert_saves_as(plan, "# top\n# e\n[plan]\nversion = 2\n\n[stream x]\nsource = eth\ncount = 3  # d\n"
                          "# b\n# a\n# c\n");
}

static void test_command_line_round_trip(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(pks_plan) plan = awkward_plan(random);
        g_autoptr(pks_plan) copy = pks_plan_new();
        g_autofree char *line = pks_plan_to_command_line(plan);
        g_auto(GStrv) words = NULL;
        g_assert_true(g_shell_parse_argv(line, NULL, &words, NULL));
        pks_plan_add_words(copy, (const char *const *)words + 2, NULL, &error);
        g_assert_no_error(error);
        assert_same_stream(plan, copy);
    }
}

/* Damaged plans are read or refused with a message; the sanitizers watch for the rest. */
static void test_damage(void)
{
    static const char clean[] = "[plan]\nversion = 1\nrate = 1G\n[stream \"a b\"]\nsource = eth/ip/udp\n"
                                "size = 60..99:3,70\nrate = 1G..2G:1G\nstep-time = 1s # x\n"
                                "ip.src = random:198.18.0.0/30\npayload = \"text:\\101\"\n";
    static const char damage[] = "\"\\[]=#;,.:/+- \n09z";
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 5000; round++) {
        g_autofree char *text = g_strdup(clean);
        for (int hits = 0; hits < 2; hits++)
            text[g_rand_int_range(random, 0, sizeof clean - 1)] =
                damage[g_rand_int_range(random, 0, sizeof damage - 1)];
        g_autoptr(GError) error = NULL;
        g_autoptr(pks_plan) plan = pks_plan_parse(text, strlen(text), "x.plan", &error);
        bool is_good = plan && pks_plan_check_streams(plan, &error);
        g_assert_true(is_good ? !error : g_str_has_prefix(error->message, "x.plan:"));
    }
}

static void test_defaults_and_inheritance(void)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    const char *const words[] = {"rate=1G",  "size=99", "eth/ip", "gap=1us",
                                 "eth/ipv6", "SIZE=70", "name=b", NULL};
    g_assert_true(pks_plan_add_words(plan, words, NULL, NULL));
    g_assert_true(
        pks_plan_add_words(plan, (const char *const[]){"size=80", NULL}, "eth size=60 count=2", NULL));
    g_autofree char *line = pks_plan_to_command_line(plan);
    g_assert_cmpstr(
        line, ==, "pktsmith send eth/ip size=99 gap=1us eth/ipv6 name=b rate=1G size=70 eth size=80 count=2");
    g_assert_cmpuint(pks_plan_whole(plan, "seed"), ==, 1);
    g_assert_cmpuint(pks_plan_whole(plan, "interval"), ==, 1000000000);
    g_assert_cmpfloat(pks_plan_number(plan, "catch-up"), ==, 0.1);
}

static void test_defaults_pass_their_own_checks(void)
{
    g_autoptr(GPtrArray) rows = pks_run_options_for(PKS_FOR_ANY);
    for (guint i = 0; i < rows->len; i++) {
        const pks_option *row = rows->pdata[i];
        g_assert_true(!row->default_text || pks_option_check(row, row->default_text, NULL));
    }
    for (const pks_option *row = pks_stream_settings; row->name; row++)
        g_assert_true(!row->default_text || pks_setting_check(row->name, row->default_text, NULL, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/plan/file-round-trip", test_file_round_trip);
    g_test_add_func("/plan/command-line-round-trip", test_command_line_round_trip);
    g_test_add_func("/plan/comments-are-saved-in-place", test_comments_are_saved_in_place);
    g_test_add_func("/plan/comments-outlive-their-keys", test_comments_outlive_their_keys);
    g_test_add_func("/plan/damage", test_damage);
    g_test_add_func("/plan/defaults-and-inheritance", test_defaults_and_inheritance);
    g_test_add_func("/plan/defaults-pass-their-own-checks", test_defaults_pass_their_own_checks);
    return g_test_run();
}
