#include "model/wording.h"

#include <math.h>

char *gui_sentence(const char *message)
{
    /* A run reads the plan from its stdin, whose line numbers mean nothing here. */
    if (g_str_has_prefix(message, "stdin:"))
        message += strlen("stdin") + strspn(message + strlen("stdin"), ":0123456789 ");
    char *sentence = g_utf8_make_valid(message, -1);
    /* eth1, ip.src, a.pcap and size= are names, and so is pktsmith. */
    bool starts_with_word = sentence[strspn(sentence, G_CSET_a_2_z "-")] == ' ';
    if (starts_with_word && !g_str_has_prefix(sentence, "pktsmith"))
        *sentence = g_ascii_toupper(*sentence);
    return sentence;
}

pks_text gui_format_speed(double bps)
{
    pks_text speed = pks_format_bps(round(bps));
    char *unit = strchr(speed.text, ' '), *end = unit;
    if (!strchr(speed.text, '.'))
        return speed;
    while (end[-1] == '0')
        end--;
    memmove(end - (end[-1] == '.'), unit, strlen(unit) + 1);
    return speed;
}
