#pragma once

#include <glib.h>
#include <stdbool.h>

/* The word as a user would type it to a shell: quoted only where it has to be. */
static inline char *pks_shell_word(const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.#@:=/,%+";
    bool is_plain = *word && *word != '#' && !word[strspn(word, plain)];
    return is_plain ? g_strdup(word) : g_shell_quote(word);
}
