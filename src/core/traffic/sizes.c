#include "traffic/sizes.h"

#include "base/shuffle.h"

static pks_sizes *new_empty(size_t capacity)
{
    return g_malloc0(sizeof(pks_sizes) + capacity * sizeof(uint32_t));
}

static void append(pks_sizes *sizes, uint32_t size)
{
    sizes->min = sizes->count ? MIN(sizes->min, size) : size;
    sizes->max = MAX(sizes->max, size);
    sizes->bytes[sizes->count++] = size;
    sizes->mean += (size - sizes->mean) / sizes->count;
}

pks_sizes *pks_sizes_new(const pks_values *values, uint64_t seed, const pks_link *link, GError **error)
{
    pks_shuffle shuffle;
    pks_shuffle_init(&shuffle, values->last_index, seed);
    pks_sizes *sizes = new_empty((size_t)values->last_index + 1);
    for (pks_u128 i = 0; i <= values->last_index; i++) {
        uint32_t size = (uint16_t)pks_values_at(values, values->shuffled ? pks_shuffle_at(&shuffle, i) : i);
        if (!size && !link->mtu) {
            pks_fail_input(error, "size: z stands for the MTU, and %s has none; give the size in bytes",
                           link->name);
            pks_sizes_free(sizes);
            return NULL;
        }
        append(sizes, size ? size : MIN(link->mtu + PKS_ETH_HEADER_BYTES, PKS_MAX_FRAME_BYTES));
    }
    return sizes;
}

pks_sizes *pks_sizes_new_fixed(uint32_t size)
{
    pks_sizes *sizes = new_empty(1);
    append(sizes, size);
    return sizes;
}

pks_sizes *pks_sizes_new_within(const pks_sizes *all, uint32_t max_frame_bytes)
{
    size_t carried = 0;
    for (uint32_t i = 0; i < all->count; i++)
        carried += all->bytes[i] <= max_frame_bytes;
    pks_sizes *sizes = new_empty(carried);
    sizes->skipped_before = g_new0(uint32_t, carried + 1);
    for (uint32_t i = 0; i < all->count; i++) {
        if (all->bytes[i] <= max_frame_bytes)
            append(sizes, all->bytes[i]);
        else
            sizes->skipped_before[sizes->count]++;
    }
    if (sizes->count)
        sizes->skipped_before[sizes->count - 1] += sizes->skipped_before[sizes->count];
    return sizes;
}

pks_sizes *pks_sizes_new_raised(const pks_sizes *all, uint32_t min_frame_bytes)
{
    pks_sizes *sizes = new_empty(all->count);
    for (uint32_t i = 0; i < all->count; i++)
        append(sizes, MAX(all->bytes[i], min_frame_bytes));
    return sizes;
}

size_t pks_sizes_memory_bytes(const pks_sizes *sizes)
{
    return sizeof *sizes + sizes->count * sizeof *sizes->bytes * (sizes->skipped_before ? 2 : 1);
}

void pks_sizes_free(pks_sizes *sizes)
{
    g_free(sizes->skipped_before);
    g_free(sizes);
}
