/*
 * Writes a protocol log as another implementation would: a primary p and a backup b start a
 * device, make one FUA write, and read it back. docs/protocol-log.md has the format.
 *
 *   cc -o emit_log emit_log.c && ./emit_log > run.jsonl && durcut conform run.jsonl
 *
 * With the argument "hasty", p answers the write before b has acknowledged it.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node {
    const char *name; /* never used again, even by the same machine after a restart */
    unsigned long seq;
};

/*
 * Call this under the lock that guards the step, and before sending what the step sends. The line
 * is flushed, so a process that is killed has logged all that others have heard from it.
 */
__attribute__((format(printf, 3, 4)))
static void step(struct node *node, const char *action, const char *fields, ...)
{
    va_list values;

    printf("{\"node\":\"%s\",\"seq\":%lu,\"action\":\"%s\",", node->name, ++node->seq, action);
    va_start(values, fields);
    vprintf(fields, values);
    va_end(values);
    if (puts("}") == EOF || fflush(stdout) == EOF) {
        perror("protocol log");
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    const int hasty = argc > 1 && strcmp(argv[1], "hasty") == 0;
    const int ballot = 1, block = 7;
    const char *value = "9f2c"; /* any name for the block's contents, such as a keyed hash */
    struct node p = {"p", 0}, b = {"b", 0}, matchmaker = {"matchmaker", 0};
    int index = 0; /* of p's last write */
    int acked;     /* the highest index that p has heard from b */

    puts("{\"durcut_protocol\":1,\"f\":1}");

    /* To start a device is to recover from nothing. */
    step(&p, "MatchA", "\"ballot\":%d,\"members\":[\"p\",\"b\"],\"primary\":\"p\"", ballot);
    step(&matchmaker, "MatchB", "\"ballot\":%d,\"prior\":[]", ballot);
    step(&p, "P1a", "\"ballot\":%d", ballot);
    step(&b, "P1b", "\"ballot\":%d,\"copy\":[0,0]", ballot);
    step(&p, "Reconfig", "\"ballot\":%d,\"copy\":[0,0]", ballot);
    step(&b, "Join", "\"ballot\":%d,\"index\":%d", ballot, index);
    acked = index;
    step(&p, "Serve", "\"ballot\":%d,\"acks\":{\"b\":%d}", ballot, acked);

    /* A FUA write is answered once the backup has it. */
    step(&p, "Invoke",
         "\"ballot\":%d,\"id\":1,\"index\":%d,\"op\":\"write\",\"block\":%d,\"value\":\"%s\","
         "\"flags\":[\"fua\"]", ballot, ++index, block, value);
    step(&p, "Execute", "\"id\":1");
    step(&b, "Replicate", "\"ballot\":%d,\"index\":%d,\"block\":%d,\"value\":\"%s\"",
         ballot, index, block, value);
    if (!hasty)
        acked = index;
    step(&p, "Respond", "\"id\":1,\"acks\":{\"b\":%d}", acked);

    /* A read is answered once the backup has a later write: here, an empty one. */
    step(&p, "Invoke", "\"ballot\":%d,\"id\":2,\"index\":%d,\"op\":\"read\",\"block\":%d",
         ballot, index, block);
    step(&p, "Execute", "\"id\":2,\"value\":\"%s\"", value);
    step(&p, "Probe", "\"ballot\":%d,\"index\":%d", ballot, ++index);
    step(&b, "Replicate", "\"ballot\":%d,\"index\":%d", ballot, index);
    acked = index;
    step(&p, "Respond", "\"id\":2,\"value\":\"%s\",\"acks\":{\"b\":%d}", value, acked);
    return EXIT_SUCCESS;
}
