/* A capture file, read and analyzed. */
#include <sys/mman.h>
#include <unistd.h>

#include "analyze/gap_analysis.h"
#include "base/limits.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("capture", 0);
    g_assert_cmpint(write(fd, data, size), ==, (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_capture_reader) reader = pks_capture_open(path, NULL, warnings, &error);
    g_assert_true(!reader != !error);
    for (pks_record record; reader && pks_capture_next(reader, &record, &error);) {
        g_assert_cmpuint(record.captured_bytes, >=, PKS_ETH_HEADER_BYTES);
        g_assert_cmpuint(record.captured_bytes, <=, record.size);
        g_assert_cmpuint(record.size, <=, PKS_MAX_RECORD_BYTES);
        g_free(g_memdup2(record.bytes, record.captured_bytes));
    }
    pks_analysis_free(pks_analyze((const char *[]){path, NULL}, &(pks_analysis_options){0}, NULL, NULL));
    close(fd);
    return 0;
}
