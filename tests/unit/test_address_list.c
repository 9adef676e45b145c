/* The GUI's address files need no GTK, so they are tested in every build. */
#include "../../src/gui/model/address_list.c" // NOLINT(bugprone-suspicious-include)

static char *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) addresses = gui_addresses_parse_packeth(text, strlen(text), &error);
    GString *result = g_string_new(error ? error->message : "");
    for (guint i = 0; addresses && i < addresses->len; i++) {
        char **parts = ((gui_address *)addresses->pdata[i])->parts;
        g_string_append_printf(result, "%s|%s|%s|%s;", parts[0], parts[1], parts[2], parts[3]);
    }
    return g_string_free(result, FALSE);
}

static void test_files_as_people_save_them(void)
{
    static const char *const files[] = {
        "198.18.0.1,2001:2::a,02:00:00:00:00:0a,rack 1 left\n198.18.0.2,,,\n",
        "\xef\xbb\xbf# hosts\r\n198.18.0.1,2001:2::a,02:00:00:00:00:0a,rack 1 left\r\n\r\n198.18.0.2,,,",
        "198.18.0.1,2001:2::a,02:00:00:00:00:0a,rack 1 left,\r,,,\r198.18.0.2,,,,\r",
        " 198.18.0.1 , 2001:2:0::A , 02:00:00:00:00:0A , rack 1 left \n  # note\n198.18.0.2, , , \n",
        ("IPv4,IPv6,MAC,Name\n"
         "\"198.18.0.1\",\"2001:2::a\",\"02:00:00:00:00:0a\",\"rack 1 left\",\"\"\n"
         "\"# a, b\",,,\n"
         "\"198.18.0.2\",\"\",\"\",\"\"\n"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *result = parse(files[i]);
        g_assert_cmpstr(result, ==, "rack 1 left|02:00:00:00:00:0a|198.18.0.1|2001:2::a;||198.18.0.2|;");
    }
}

static void test_commas_and_quotes_in_names(void)
{
    g_autofree char *result =
        parse(",,,\"rack 1, left\"\n,,,\"a 19\"\" rack\",\n,,,a 19\" rack\n,,,\"old\" rack\n");
    g_assert_cmpstr(result, ==, "rack 1, left|||;a 19\" rack|||;a 19\" rack|||;\"old\" rack|||;");
}

static void test_errors_name_the_line(void)
{
    static const char *const cases[][2] = {
        {"# hosts\n198.18.0.1,,\n", "line 2: write IPv4,IPv6,MAC,name*"},
        {"198.18.0.1,,,a\r\n\r\n198.18.0.256,,,b\r\n", "line 3: *198.18.0.256*"},
        {"198.18.0.1,,,a\n198.18.0.2,,,b,spare\n", "line 2: 'spare' could be a fifth column*"},
        {",,02:00:00:00:00,short\n", "line 1: *02:00:00:00:00*"},
        {"198.18.0.1,,,caf\xe9\n", "*not UTF-8*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *result = parse(cases[i][0]);
        g_assert_true(g_pattern_match_simple(cases[i][1], result));
    }
}

static void test_the_book_keeps_each_address_once(void)
{
    static const char text[] = "198.18.0.1,,,[a]=b\\n\n198.18.0.1,,,[a]=b\\n\n,2001:2::1,,six\n";
    g_autofree char *home = g_dir_make_tmp(NULL, NULL);
    g_setenv("XDG_CONFIG_HOME", home, TRUE);
    g_assert_cmpstr(g_get_user_config_dir(), ==, home);
    for (guint round = 0; round < 2; round++) {
        g_autoptr(GPtrArray) book = gui_addresses_load(NULL);
        g_autoptr(GPtrArray) more = gui_addresses_parse_packeth(text, strlen(text), NULL);
        g_assert_cmpuint(gui_addresses_merge(book, more), ==, round ? 0 : 2);
        g_assert_cmpuint(book->len, ==, 2);
        g_assert_true(gui_addresses_save(book, NULL));
    }
    g_autofree char *path = book_path();
    g_assert_true(g_file_set_contents(path, "[address-book]\nversion=2\n", -1, NULL));
    g_autoptr(GError) error = NULL;
    g_assert_null(gui_addresses_load(&error));
    g_assert_nonnull(strstr(error->message, "newer pktsmith"));
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_true(g_remove(path) == 0 && g_rmdir(folder) == 0 && g_rmdir(home) == 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/address-list/as-people-save-them", test_files_as_people_save_them);
    g_test_add_func("/address-list/names", test_commas_and_quotes_in_names);
    g_test_add_func("/address-list/errors", test_errors_name_the_line);
    g_test_add_func("/address-list/book", test_the_book_keeps_each_address_once);
    return g_test_run();
}
