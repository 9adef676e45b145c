/* The results that an iperf3 server gives at the end of a transfer. */
#include <math.h>

#include "fuzz.h"
#include "methods/tcp/far.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pks_iperf3_results results;
    if (pks_iperf3_results_parse((const char *)data, size, &results))
        g_assert_true(isfinite(results.cpu_share + results.resent_segments) && results.cpu_share >= 0 &&
                      results.resent_segments >= 0);
    return 0;
}
