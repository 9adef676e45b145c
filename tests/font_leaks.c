/* Linked in under ASan. fontconfig keeps its caches by offsets, which LeakSanitizer takes for leaks. */
#include <sanitizer/lsan_interface.h>

const char *__lsan_default_suppressions(void)
{
    return "leak:libfontconfig\n";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
